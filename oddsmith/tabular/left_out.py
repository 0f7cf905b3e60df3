"""Keeping account of the lines of a file that are not rows of its table."""

from collections import Counter, defaultdict

from oddsmith.errors import Notice, quote
from oddsmith.tabular.profile import MAX_LISTED_LINES, LeftOutLine, Reason

_EXCERPT = 200
_WARNINGS: dict[Reason, tuple[str, str, str]] = {
    "units": ("lines_left_out", "units or ruling under the header", ""),
    "repeated_header": ("lines_left_out", "a repeat of the header", ""),
    "total": ("total_row", "a closing total", " If it is a real case, move it up or relabel it."),
    "footer": ("lines_left_out", "a footer", ""),
    "end_of_file": ("lines_left_out", "an end-of-file mark", ""),
    "bad_line": ("bad_lines_skipped", "not being whole rows", " Any cases in them are lost until you mend them."),
}


class LeftOutLines:
    """Counts every line, and remembers the first few for each reason."""

    def __init__(self) -> None:
        self._counts = Counter[Reason]()
        self._first: dict[Reason, list[LeftOutLine]] = defaultdict(list)

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, line: int | None, reason: Reason, text: str) -> None:
        self._counts[reason] += 1
        if self._counts[reason] <= MAX_LISTED_LINES:
            self._first[reason].append(LeftOutLine(line=line, reason=reason, text=text[:_EXCERPT]))

    def listed(self) -> list[LeftOutLine]:
        return sorted((each for lines in self._first.values() for each in lines), key=lambda each: each.line or 0)

    def warnings(self) -> list[Notice]:
        """A title or a heading is listed, but draws no warning."""
        return [self._warning(reason) for reason in _WARNINGS if self._counts[reason]]

    def _warning(self, reason: Reason) -> Notice:
        (code, what, advice), count = _WARNINGS[reason], self._counts[reason]
        shown = "; ".join(
            (f"line {each.line}, " if each.line else "") + quote(each.text, 100) for each in self._first[reason][:10]
        )
        lines = "1 line was" if count == 1 else f"{count} lines were"
        return Notice(code=code, message=f"{lines} left out as {what}: {shown}{'; …' if count > 10 else '.'}{advice}")
