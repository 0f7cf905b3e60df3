"""Measuring a workbook before it is opened: calamine unpacks it whole, and lays each sheet out as a full rectangle."""

import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np

from oddsmith.errors import TooLargeError, UnsupportedError
from oddsmith.limits import MIB, Limits
from oddsmith.tabular.raw import check_unpacked, check_width

_BYTES_PER_CELL = 32
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_SHARED_TEXT_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,10})""")
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def check_workbook_size(file: BinaryIO, limits: Limits) -> None:
    with ZipFile(file) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), limits)
        names = archive.namelist()
        if not any(name.lower().endswith("workbook.xml") for name in names):
            raise UnsupportedError(
                "unsupported_format",
                "The file is an archive within an archive, or no xlsx workbook. Unpack it, or save it as CSV.",
            )
        shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
        text_lengths = np.array([len(entry) for entry in _SHARED_TEXT_END.split(shared)])
        for name in names:
            _check_part(pieces(archive, name), text_lengths, limits)


def _check_part(part: Iterator[bytes], text_lengths: np.ndarray, limits: Limits) -> None:
    height = width = text_bytes = 0
    for piece in part:
        if cells := _FILLED_CELL.findall(piece):
            letters, rows = map(set, zip(*cells, strict=True))
            height, width = max(height, *map(int, rows)), max(width, *map(column_number, letters))
        if height * width * _BYTES_PER_CELL > limits.max_upload_bytes:
            raise TooLargeError(
                "unpacks_too_large",
                f"A sheet reaches row {height} and column {width}, which unpacks to over {limits.max_upload_bytes} "
                "bytes (max_upload_bytes). Clear any cells far from the table, or save it as CSV.",
            )
        check_width(width, limits)
        used = np.array([int(index) for index in _SHARED_TEXT_CELL.findall(piece)], dtype=np.int64)
        text_bytes += int(text_lengths.take(used, mode="clip").sum())
        check_unpacked(text_bytes, limits)


def pieces(archive: ZipFile, name: str) -> Iterator[bytes]:
    """A part, cut between rows where it has them. Reading to the end also proves the size that the zip states."""
    with archive.open(name) as member:
        rest = b""
        for chunk in iter(partial(member.read, MIB), b""):
            text = rest + chunk
            # Without the end of a row, pieces overlap a little, so that no tag is missed.
            end = text.rfind(b"row>", len(rest))
            yield text[:end] if end > 0 else text
            rest = text[end:] if end > 0 else text[-256:]
        yield rest


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
