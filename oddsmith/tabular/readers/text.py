"""A text file as UTF-8 with line feeds, whatever its encoding and line ends."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, TextIO

import chardet

from oddsmith.errors import Notice, TooLargeError, UnreadableError, quote
from oddsmith.limits import MIB

BLOCK_CHARACTERS = 4 * MIB
MAX_LINE_CHARACTERS = 16 * MIB

# UTF-16 without its mark is left out: in a table of numbers, chardet often takes its byte order the wrong way round.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16"]
_WESTERN = "cp1252"
_LEGACY = ["cp1250", "cp1251", _WESTERN, "cp1253", "cp1254", "gb18030", "cp932", "cp949"]
# In a table, chardet barely tells Windows-1252 from 1250, and makes £5 into Ł5. The first is far commoner, unless it
# puts a sign within a word, as in Wroc³aw.
_WESTERN_ODDS = 1.75
_SIGN_IN_A_WORD = re.compile(rb"[\xa3\xa5\xb3\xb9\xbf][a-z\xe0-\xff]")
_SAMPLE_BYTES = 2**16
_END_MARK = "\x1a"
_FOREIGN_WORD = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


class TextFile:
    """`end_mark_line` is the line of the mark with which DOS ends a file, once that has been read and dropped."""

    def __init__(self, file: BinaryIO, encoding: str | None, legacy: Sequence[str] = _LEGACY) -> None:
        """Unless the `encoding` is given, it is detected: Unicode, or one of the `legacy` ones."""
        self._sample = b"" if encoding else _sample(file)
        self.encoding = encoding or _likeliest(self._sample, legacy)
        self.end_mark_line: int | None = None
        if self.encoding is None:
            raise _not_text("text in a known encoding")
        self._text = io.TextIOWrapper(file, self.encoding)

    def warnings(self) -> list[Notice]:
        word = _FOREIGN_WORD.search(self._sample.decode(self._text.encoding, "ignore"))
        if self.encoding not in _LEGACY or not word:
            return []
        message = (
            f"The file is not Unicode, and its encoding was guessed to be {self.encoding}, in which it has "
            f"{quote(word[0])}. If that is garbled, upload it again with the right `encoding`, or save it as UTF-8."
        )
        return [Notice(code="encoding_assumed", message=message)]

    def start(self, characters: int = -1) -> bytes:
        """The first `characters`, or all."""
        with self._from_start() as text:
            return _plain(self._without_end_mark(text.read(characters), 1) if characters < 0 else text.read(characters))

    def blocks(self) -> Iterator[bytes]:
        """Whole lines. Every one, the last too, ends in a line feed."""
        with self._from_start() as text:
            line, block = 1, text.read(BLOCK_CHARACTERS)
            while block:
                rest = text.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise TooLargeError(
                        "line_too_long",
                        f"A line is over {MAX_LINE_CHARACTERS} characters long. Give each row a line of its own.",
                    )
                following = text.read(BLOCK_CHARACTERS)
                block += rest
                if not following or following.isspace():
                    block = self._without_end_mark(block, line)
                if block:
                    yield _plain(block if block.endswith("\n") else block + "\n")
                line, block = line + (block.count("\n") if following else 0), following

    def _without_end_mark(self, last: str, first_line: int) -> str:
        if not last[-100:].rstrip().endswith(_END_MARK):
            return last
        kept = last.rstrip().rstrip(_END_MARK)
        self.end_mark_line = first_line + kept.count("\n")
        return kept

    @contextmanager
    def _from_start(self) -> Iterator[TextIO]:
        self._text.seek(0)
        try:
            yield self._text
        except UnicodeError as error:
            raise _not_text(f"{self.encoding} text ({getattr(error, 'reason', error)})") from None


def encodings_for(words: Iterable[str]) -> list[str]:
    """The legacy encodings worth trying for text that should hold these words. A few rows are too little to go by."""
    letters = "".join(word for word in words if not word.isascii())
    able = [name for name in _LEGACY if letters.encode(name, "ignore").decode(name) == letters]
    return [_WESTERN] if _WESTERN in able or not able else able


def _likeliest(sample: bytes, legacy: Sequence[str]) -> str | None:
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=[*_UNICODE, *legacy], compat_names=False
    )
    odds = 1 if _SIGN_IN_A_WORD.search(sample) else _WESTERN_ODDS
    return max(guesses, key=lambda it: it["confidence"] * (odds if it["encoding"] == _WESTERN else 1))["encoding"]


def _sample(file: BinaryIO) -> bytes:
    """The first lines that are more than ASCII: a file's only accent may be on its last line, or drown in digits."""
    file.seek(0)
    first = file.read(_SAMPLE_BYTES)
    file.seek(0)
    parts = iter(partial(file.read, _SAMPLE_BYTES), b"")
    part = next((part + file.read(4) for part in parts if not part.isascii()), first)
    if b"\0" in part:  # UTF-16, whose lines cannot be told yet.
        return part
    return b"".join(line for line in part.splitlines(keepends=True) if not line.isascii()) or part


def _plain(text: str) -> bytes:
    if "\0" in text:
        raise UnicodeError("it holds a zero byte")
    return text.lstrip("\ufeff").encode()


def _not_text(expected: str) -> UnreadableError:
    return UnreadableError(
        "wrong_encoding",
        f"The file is not {expected}. Save it as CSV in UTF-8, or name its `encoding`, such as utf-16-le.",
    )
