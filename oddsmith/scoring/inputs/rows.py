"""Rows that have been read, and what was wrong with any of their cells."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.errors import MAX_FAULTS, Fault, InvalidError, quote

_EMPTY_ROW = "Every column that the model reads is blank, so there is nothing to score. Check the row."


class Rows(NamedTuple):
    values: Floats
    """(n, features): each number or level's code; `UNSEEN` for a new level that is accepted; NaN if blank or faulty."""
    inputs: Floats
    """(n, inputs): the columns that were sent, with a date in days since 1970 and a new level as its `spelling_code`.
    Often `values` itself."""
    faults: Mapping[str, Mapping[int, str]]
    """What is wrong with each faulty cell, by column and then by rising row. A sound column is absent."""
    unread: Mapping[str, Mapping[int, object]]
    """The cells that were neither a blank, a number nor a known level, whether or not they are faults."""
    lines: Ints | None = None
    empty: Sequence[int] = ()
    """The rows that are refused for having no value at all."""

    @property
    def faulty(self) -> Mask:
        """(n,)"""
        faulty = np.zeros(len(self.values), dtype=bool)
        for by_row in (*self.faults.values(), self.empty):
            faulty[list(by_row)] = True
        return faulty

    def errors(self) -> dict[int, str]:
        """Each faulty row's faults, as one text."""
        errors: dict[int, str] = {}
        for column, by_row in self.faults.items():
            for row, message in by_row.items():
                errors[row] = f"{errors.get(row, '')} {column}: {message}".lstrip()
        return errors | dict.fromkeys(self.empty, _EMPTY_ROW)

    def checked(self) -> Floats:
        """The values, unless any cell is faulty."""
        if self.empty:
            raise refusal(
                [cell_fault(row, self.lines, None, _EMPTY_ROW) for row in self.empty[:MAX_FAULTS]], "empty_row"
            )
        if not self.faults:
            return self.values
        raise refusal(
            [
                cell_fault(row, self.lines, column, message)
                for column, by_row in self.faults.items()
                for row, message in islice(by_row.items(), MAX_FAULTS)
            ]
        )


def cell_fault(row: int, lines: Ints | None, column: str | None, message: str) -> Fault:
    """Places a fault by its line, where the rows came from a file."""
    if lines is None:
        return Fault(row=row, column=column, message=message)
    return Fault(line=int(lines[row]), column=column, message=message)


def place_of(fault: Fault) -> str:
    row = f"Row {fault.row}" if fault.line is None else f"Line {fault.line}"
    return row if fault.column is None else f"{row}, column {quote(fault.column)}"


def refusal(faults: Sequence[Fault], code: str = "invalid_rows") -> InvalidError:
    faults = sorted(faults, key=lambda fault: fault.line or fault.row or 0)
    more = f" `errors` lists every faulty cell, up to {MAX_FAULTS}." if len(faults) > 1 else ""
    return InvalidError(code, f"{place_of(faults[0])}: {faults[0].message}{more}", faults)
