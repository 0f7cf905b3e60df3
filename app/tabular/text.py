"""A text file as blocks of whole lines, in UTF-8, whatever its encoding and line ends."""

import codecs
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from app.errors import TooLargeError, UnreadableError
from app.limits import MIB

BLOCK_BYTES = 4 * MIB
MAX_LINE_BYTES = 16 * MIB

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class TextFile:
    def __init__(self, file: BinaryIO, encoding: str | None) -> None:
        self._file = file
        self._encoding = encoding

    @property
    def encoding(self) -> str:
        return self._encoding or "utf-8"

    def chunks(self) -> Iterator[bytes]:
        """The text from its start, cut anywhere. It may stay plain ASCII for long, leaving the encoding open."""
        self._file.seek(0)
        decoder = None
        try:
            for index, chunk in enumerate(iter(partial(self._file.read, BLOCK_BYTES), b"")):
                if self._encoding is None and chunk.isascii() and b"\0" not in chunk:
                    yield chunk
                    continue
                self._encoding = self._encoding or _detect(chunk)
                decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                text = decoder.decode(chunk)
                if "\0" in text:
                    raise UnicodeError("it holds a zero byte")
                yield (text if index else text.lstrip("\ufeff")).encode()
            if decoder:
                yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise UnreadableError(
                "wrong_encoding",
                f"The file is not {self.encoding} text ({getattr(error, 'reason', error)}). "
                "Save it as CSV in UTF-8, or name its `encoding`.",
            ) from None

    def blocks(self) -> Iterator[bytes]:
        """The text from its start. Every line, the last too, ends in a line feed."""
        rest = b""
        for chunk in self.chunks():
            # A final carriage return waits, as its line feed may open the next chunk.
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
            if end:
                yield _with_line_feeds(b"".join((rest, memoryview(chunk)[:end])))
                rest = b""
            rest += chunk[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise TooLargeError(
                    "line_too_long", f"A line is over {MAX_LINE_BYTES} bytes long. Give each row a line of its own."
                )
        if rest:
            yield _with_line_feeds(rest + b"\n")


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data), compat_names=False)
    return found["encoding"] or "utf-8"


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
