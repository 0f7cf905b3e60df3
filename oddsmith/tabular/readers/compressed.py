"""Unpacking a compressed file, or the one table in a zip archive, within the limit on size."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from oddsmith.errors import InvalidError, Notice, UnreadableError, UnsupportedError, listing, quote
from oddsmith.limits import MIB, Limits
from oddsmith.tabular.profile import Compression
from oddsmith.tabular.raw import check_unpacked

_SIGNATURES: dict[Compression, bytes] = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_STREAMS: dict[Compression, Callable[[Path], BufferedIOBase]] = {
    "gzip": gzip.GzipFile,
    "bzip2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
}
_SYSTEM_FILE = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|~\$[^/]*|Thumbs\.db|desktop\.ini)", re.IGNORECASE)
_DOCUMENT = re.compile(r"(read_?me|licen[cs]e).*|.*\.(pdf|md|docx?|rtf|html?|names|png|jpe?g)", re.IGNORECASE)


class Unpacked(NamedTuple):
    path: Path
    compression: Compression | None = None
    member: str | None = None
    warnings: tuple[Notice, ...] = ()


def unpack(source: Path, destination: Path, limits: Limits) -> Unpacked:
    """Writes what `source` packs to `destination`. Any other file, a workbook too, is left as it is."""
    with source.open("rb") as file:
        start = file.read(8)
    compression = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    if compression is None:
        return Unpacked(source)
    with destination.open("wb") as output:
        if compression == "zip":
            return _unpack_zip(source, destination, output, limits)
        with _STREAMS[compression](source) as stream:
            _copy(stream, output, f"{compression} file", limits)
    return Unpacked(destination, compression)


def _unpack_zip(source: Path, destination: Path, output: IO[bytes], limits: Limits) -> Unpacked:
    try:
        with ZipFile(source) as archive:
            if any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
                return Unpacked(source)
            member, warnings = _only_table(archive)
            with archive.open(member) as stream:
                _copy(stream, output, "zip archive or workbook", limits)
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise _damaged("zip archive or workbook", error) from None
    return Unpacked(destination, "zip", member.filename, warnings)


def _only_table(archive: ZipFile) -> tuple[ZipInfo, tuple[Notice, ...]]:
    if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
        raise UnsupportedError(
            "unsupported_format", "The file is a document, but not an xlsx workbook. Save it as xlsx or CSV."
        )
    files = [each for each in archive.infolist() if not each.is_dir() and not _SYSTEM_FILE.fullmatch(each.filename)]
    tables = [each for each in files if not _DOCUMENT.fullmatch(PurePosixPath(each.filename).name)] or files
    if not tables:
        raise InvalidError("no_rows", "The zip archive holds no file. Send one with a table in it.")
    if len(tables) > 1:
        names = listing((each.filename for each in tables), 30)
        raise InvalidError(
            "several_tables", f"The zip archive holds {len(tables)} files: {names}. Send each by itself."
        )
    if tables[0].flag_bits & 1:
        raise UnsupportedError("unsupported_format", "The zip archive has a password. Unpack it, and send the table.")
    others = [each.filename for each in files if each is not tables[0]]
    message = f"Of the zip archive, {quote(tables[0].filename)} was read, and not {listing(others)}."
    return tables[0], (Notice(code="member_assumed", message=message),) if others else ()


def _copy(stream: IO[bytes] | BufferedIOBase, output: IO[bytes], kind: str, limits: Limits) -> None:
    """The size that a file states may be false, so the bytes are counted as they come."""
    while True:
        try:
            block = stream.read(MIB)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise _damaged(kind, error) from None
        if not block:
            return
        check_unpacked(output.tell() + len(block), limits)
        output.write(block)


def _damaged(kind: str, error: Exception) -> UnreadableError:
    return UnreadableError(
        "unreadable_file", f"The {kind} cannot be unpacked: {quote(str(error), 120)}. Send it again, whole."
    )
