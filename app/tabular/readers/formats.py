"""Telling a file's format from its content, and handing it to that format's reader."""

import re
from pathlib import Path

from app.errors import UnsupportedError
from app.limits import MIB, Limits
from app.tabular.options import Format, ReadOptions
from app.tabular.raw import RawTable
from app.tabular.readers.columnar import read_parquet
from app.tabular.readers.delimited import DelimitedFile
from app.tabular.readers.json_rows import read_json, read_json_lines
from app.tabular.readers.text import TextFile
from app.tabular.readers.xlsx import read_workbook

_SIGNATURES: dict[bytes, Format] = {rb"PK\x03\x04": "xlsx", rb"PAR1[\x00-\x08\x0e-\x1f]": "parquet"}
_OTHER_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"%PDF-": "a PDF document",
    rb"ARROW1\0|\xff\xff\xff\xff": "in Arrow's format",
    rb"SQLite format 3\0": "a database",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "a web page or XML",
}
_JSON_ARRAY = re.compile(rb'\s*\[\s*([\[{]|\]\s*$|("[^"]*"|[-\d.]+)\s*,)')
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_JSON_LINES = re.compile(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")


def read_file(path: Path, options: ReadOptions, limits: Limits) -> RawTable:
    with path.open("rb") as file:
        format_ = options.format or _binary_format(file.read(64))
        if format_ == "xlsx":
            return read_workbook(file, options, limits)
        if format_ == "parquet":
            return read_parquet(path, limits)
        text = TextFile(file, options.encoding)
        match format_ or _text_format(text.start(MIB)):
            case "json":
                return read_json(text, limits)
            case "jsonl":
                return read_json_lines(text, limits)
            case _:
                delimited = DelimitedFile(text, options, limits)
                return delimited.table(delimited.batches())


def _binary_format(start: bytes) -> Format | None:
    for signature, kind in _OTHER_SIGNATURES.items():
        if re.match(signature, start):
            raise UnsupportedError(
                "unsupported_format", f"The file is {kind}. Send plain CSV, TSV, xlsx, Parquet, JSON or JSON Lines."
            )
    return next((format_ for signature, format_ in _SIGNATURES.items() if re.match(signature, start)), None)


def _text_format(start: bytes) -> Format:
    if _JSON_LINES.match(start):
        return "jsonl"
    return "json" if _JSON_ARRAY.match(start) or _JSON_OBJECT.match(start) else "csv"
