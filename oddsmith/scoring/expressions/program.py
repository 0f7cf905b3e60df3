"""A straight line of operations, which runs on arrays, on one row or as SQL."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.scoring.expressions.operations import Operation
from oddsmith.sql import Query

RowFunction = Callable[[list[float]], list[float]]

_BLOCK_CELLS = 2**22


class _Instruction(NamedTuple):
    slot: int
    operation: Operation
    operands: tuple[int, ...]


class Program:
    """Each value has a numbered slot: first the inputs, and then each constant or result as it is added.

    Example:
        program = Program(inputs=2)
        ratio = program.add(ARITHMETIC["/"], 0, 1)
        program.for_one_row([ratio])([3.0, 4.0])  # [0.75]
    """

    def __init__(self, inputs: int) -> None:
        self._inputs = self._slots = inputs
        self._instructions: list[_Instruction] = []
        self.constants: dict[int, float] = {}

    def constant(self, value: float) -> int:
        self.constants[self._slots] = float(value)
        self._slots += 1
        return self._slots - 1

    def add(self, operation: Operation, *operands: int) -> int:
        """Adds an operation on some slots, and gives the slot of its result."""
        if all(slot in self.constants for slot in operands):
            return self.constant(operation.on_one(*map(self.constants.__getitem__, operands)))
        self._instructions.append(_Instruction(self._slots, operation, operands))
        self._slots += 1
        return self._slots - 1

    @np.errstate(all="ignore")
    def run(self, inputs: Floats, outputs: Sequence[int]) -> Floats:
        """From (n, inputs) to (n, outputs)."""
        needed, results = self._needed(outputs), np.empty((len(inputs), len(outputs)), order="F")
        size = max(1024, _BLOCK_CELLS // (len(needed) + 1))
        for start in range(0, len(inputs), size):
            values: dict[int, Any] = dict(enumerate(inputs[start : start + size].T)) | self.constants
            for slot, operation, operands in needed:
                values[slot] = operation.on_arrays(*[values[operand] for operand in operands])
            for column, slot in zip(results.T, outputs, strict=True):
                column[start : start + size] = values[slot]
        return results

    def for_one_row(self, outputs: Sequence[int]) -> RowFunction:
        """Gives `run` as a function of one row of plain floats."""
        rest = [self.constants.get(slot, 0.0) for slot in range(self._inputs, self._slots)]
        steps = [(slot, operation.on_one, _getter(operands)) for slot, operation, operands in self._needed(outputs)]
        results = _getter(outputs)

        def run(row: list[float]) -> list[float]:
            values = row + rest
            for slot, function, operands in steps:
                values[slot] = function(*operands(values))
            return list(results(values))

        return run

    def sql(self, inputs: Sequence[str], outputs: Sequence[int], query: Query) -> list[str]:
        """Gives a name or a constant for each output, from the name of each input."""
        values = dict(enumerate(inputs)) | {slot: query.number(value) for slot, value in self.constants.items()}
        for slot, operation, operands in self._needed(outputs):
            values[slot] = query.define("value", operation.sql(query, *[values[operand] for operand in operands]))
        return [values[slot] for slot in outputs]

    def _needed(self, outputs: Sequence[int]) -> list[_Instruction]:
        wanted, needed = set(outputs), []
        for instruction in reversed(self._instructions):
            if instruction.slot in wanted:
                needed.append(instruction)
                wanted.update(instruction.operands)
        return needed[::-1]


def _getter(slots: Sequence[int]) -> Callable[[list[float]], Sequence[float]]:
    """`itemgetter`, but giving a sequence even of one item or none."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))
