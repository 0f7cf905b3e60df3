"""Telling a file's format from its content, and handing it to that format's reader."""

import re
from pathlib import Path

from oddsmith.errors import UnsupportedError
from oddsmith.limits import MIB, Limits
from oddsmith.tabular.options import Format, ReadOptions
from oddsmith.tabular.raw import RawTable
from oddsmith.tabular.readers.arff_rows import read_arff
from oddsmith.tabular.readers.columnar import read_parquet
from oddsmith.tabular.readers.compressed import unpack
from oddsmith.tabular.readers.delimited import DelimitedFile
from oddsmith.tabular.readers.json_rows import read_json, read_json_lines
from oddsmith.tabular.readers.statistical import read_statistical
from oddsmith.tabular.readers.text import TextFile
from oddsmith.tabular.readers.xls import read_xls
from oddsmith.tabular.readers.xlsx import read_xlsx

_SIGNATURES: dict[bytes, Format] = {
    rb"PK\x03\x04": "xlsx",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"PAR1[\x00-\x08\x0e-\x1f]": "parquet",
    rb"\x00{12}\xc2\xea\x81\x60": "sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "xpt",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "dta",
    rb"\$FL[23]@\(#\)": "sav",
}
_OTHER_SIGNATURES = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ": "compressed twice",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\x00 ][0 ]": "packed, but not by gzip or zip alone",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"%PDF-": "a PDF document",
    rb"ARROW1\0|\xff\xff\xff\xff": "in Arrow's format",
    rb"SQLite format 3\0": "a database",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "a web page or XML",
}
_JSON_ARRAY = re.compile(rb'\s*\[\s*([\[{]|\]\s*$|("[^"]*"|[-\d.]+)\s*,)')
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_JSON_LINES = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_NOTES = re.compile(rb"\A(?:\s*+(?://|```)[^\n]*+\n)++")
_ARFF = re.compile(rb"(?i)(?:\s*+%[^\n]*+)*+\s*@relation\s")


def read_file(path: Path, scratch: Path, options: ReadOptions, limits: Limits) -> RawTable:
    """`scratch` is a free path, to which a compressed file is unpacked."""
    try:
        unpacked = unpack(path, scratch, limits)
        table = _read_plain(unpacked.path, options, limits)
    finally:
        scratch.unlink(missing_ok=True)
    table.reading.compression, table.reading.member = unpacked.compression, unpacked.member
    table.warnings += unpacked.warnings
    return table


def _read_plain(path: Path, options: ReadOptions, limits: Limits) -> RawTable:
    with path.open("rb") as file:
        match format_ := options.format or binary_format(file.read(512)):
            case "xlsx":
                return read_xlsx(file, options, limits)
            case "xls":
                return read_xls(path, options, limits)
            case "parquet":
                return read_parquet(path, limits)
            case "sas7bdat" | "xpt" | "dta" | "sav":
                return read_statistical(path, format_, options, limits)
        text = TextFile(file, options.encoding)
        match format_ or _text_format(text.start(MIB)):
            case "json":
                table = read_json(text, limits)
            case "jsonl":
                table = read_json_lines(text, options, limits)
            case "arff":
                table = read_arff(text, options, limits)
            case _:
                delimited = DelimitedFile(text, options, limits)
                table = delimited.table(delimited.batches())
    table.warnings[:0] = text.warnings()
    if text.end_mark_line:
        table.left_out.add(text.end_mark_line, "end_of_file", "\x1a")
    return table


def binary_format(start: bytes) -> Format | None:
    for signature, kind in _OTHER_SIGNATURES.items():
        if re.match(signature, start):
            raise UnsupportedError(
                "unsupported_format",
                f"The file is {kind}. Send CSV, TSV, Excel, Parquet, JSON, JSON Lines, ARFF, SAS, Stata or SPSS.",
            )
    return next((format_ for signature, format_ in _SIGNATURES.items() if re.match(signature, start)), None)


def _text_format(start: bytes) -> Format:
    start = _NOTES.sub(b"", start)  # JSON after a comment is refused as JSON, not as some odd CSV.
    if _JSON_LINES.match(start):
        return "jsonl"
    if _JSON_ARRAY.match(start) or _JSON_OBJECT.match(start):
        return "json"
    return "arff" if _ARFF.match(start) else "csv"
