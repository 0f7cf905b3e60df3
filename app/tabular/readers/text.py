"""A text file as UTF-8 with line feeds, whatever its encoding and line ends."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, TextIO

import chardet

from app.errors import TooLargeError, UnreadableError
from app.limits import MIB

BLOCK_CHARACTERS = 4 * MIB
MAX_LINE_CHARACTERS = 16 * MIB

# UTF-16 without its mark is left out: in a table of numbers, chardet often takes its byte order the wrong way round.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_BYTES = 2**16


class TextFile:
    def __init__(self, file: BinaryIO, encoding: str | None) -> None:
        self.encoding = (
            encoding or chardet.detect(_sample(file), include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        )
        if self.encoding is None:
            raise _not_text("text in a known encoding")
        self._text = io.TextIOWrapper(file, self.encoding)

    def start(self, characters: int = -1) -> bytes:
        """The first `characters`, or all."""
        with self._from_start() as text:
            return _plain(text.read(characters))

    def blocks(self) -> Iterator[bytes]:
        """Whole lines. Every one, the last too, ends in a line feed."""
        with self._from_start() as text:
            while block := text.read(BLOCK_CHARACTERS):
                rest = text.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise TooLargeError(
                        "line_too_long",
                        f"A line is over {MAX_LINE_CHARACTERS} characters long. Give each row a line of its own.",
                    )
                block += rest
                yield _plain(block if block.endswith("\n") else block + "\n")

    @contextmanager
    def _from_start(self) -> Iterator[TextIO]:
        self._text.seek(0)
        try:
            yield self._text
        except UnicodeError as error:
            raise _not_text(f"{self.encoding} text ({getattr(error, 'reason', error)})") from None


def _sample(file: BinaryIO) -> bytes:
    """The first part that is more than ASCII, since a large file's only accent may be on its last line."""
    file.seek(0)
    first = file.read(_SAMPLE_BYTES)
    file.seek(0)
    parts = iter(partial(file.read, _SAMPLE_BYTES), b"")
    return next((part + file.read(4) for part in parts if not part.isascii()), first)


def _plain(text: str) -> bytes:
    if "\0" in text:
        raise UnicodeError("it holds a zero byte")
    return text.lstrip("\ufeff").encode()


def _not_text(expected: str) -> UnreadableError:
    return UnreadableError(
        "wrong_encoding",
        f"The file is not {expected}. Save it as CSV in UTF-8, or name its `encoding`, such as utf-16-le.",
    )
