"""Checking an expression's types against its columns, and turning it into a program of arithmetic on floats."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from math import nan

from oddsmith.classifiers.design import UNSEEN
from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.program import Program
from oddsmith.scoring.expressions.tree import Expression, Node, expression_error, in_working_order
from oddsmith.scoring.expressions.values import (
    ANY_TYPE,
    MistypedError,
    Type,
    Value,
    as_text,
    checked,
    levels_of,
    mismatch,
    no_such_column,
    ordered_type,
    plain,
)
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.levels import TRUTH_LEVELS, find_level, number_label
from oddsmith.tabular.spelling import level_number, truth_of


class Compiler:
    """Builds one program for any number of expressions over the same inputs, which take its first slots.

    Attributes:
        compared: For each categorical input, the texts that it meets. Its reader must be able to tell them apart.
        passed_on: The categorical inputs whose levels are results.
        unmatched: Each column and text that are compared although the column has no such level.
    """

    def __init__(
        self, inputs: Sequence[Feature], derived: Mapping[str, Expression], conditions: Collection[str] = ()
    ) -> None:
        """`conditions` names the inputs that hold 1 for true and 0 for false."""
        self.program = Program(len(inputs))
        self.compared: dict[str, list[str]] = {}
        self.passed_on: set[str] = set()
        self.unmatched: list[tuple[str, str]] = []
        self._derived = derived
        self._columns: dict[str, Value] = {}
        self._numeric_flags = {it.name for it in inputs if {it.min, it.max} <= {0, 1} and it.typical in (0, 0.5, 1)}
        for slot, column in enumerate(inputs):
            kind: Type = "condition" if column.name in conditions else column.type
            value = Value(kind, slot, slot, column.levels or (), name=column.name)
            if kind == "categorical":
                code, spelling = (self.program.add(it, slot) for it in (ops.LEVEL, ops.spelling(value.levels)))
                value = value._replace(slot=code, quantity=code, origins=frozenset([column.name]), spelling=spelling)
            self._columns[column.name] = self._with_special(value, column.special)

    def column(self, name: str) -> Value:
        """Gives an input or a derived column."""
        self._derive([name])
        return self._columns[name]

    def compile(self, name: str, expression: Expression, allowed: Collection[Type] = ANY_TYPE) -> Value:
        """Adds an expression that must give one of the `allowed` types. `name` is for messages."""
        self._derive(expression.columns)
        stack: list[Value] = []
        try:
            for node in expression.nodes:
                if node.kind.islower():
                    stack.append(self._leaf(node))
                else:
                    count = int(node.value)
                    stack[-count:] = [self._operator(node.kind, stack[-count:])]
            return self._result(stack[0], allowed)
        except MistypedError as error:
            raise expression_error(name, expression.text, str(error)) from None

    def as_levels(self, value: Value, levels: Sequence[str]) -> int:
        """Gives the slot of a value as codes of these levels, with `UNSEEN` for any other."""
        if value.type in ("numeric", "null"):
            numbers = enumerate(map(level_number, levels))
            table = {float(number): float(code) for code, number in numbers if number is not None}
            return self.program.add(ops.recode(table, UNSEEN), value.slot)
        own = levels_of(value)
        if own == tuple(levels):
            return value.slot
        table = {float(old): UNSEEN if new is None else new for old, new in enumerate(find_level(levels, own))}
        return self.program.add(ops.recode(table, UNSEEN), value.slot)

    def _result(self, value: Value, allowed: Collection[Type]) -> Value:
        if list(allowed) == ["condition"]:
            return self._condition("it", value)
        if not all(map(str.strip, value.levels)):
            raise MistypedError("empty text is no level. Write NULL for a blank")
        self.passed_on |= value.origins
        self._tell_apart(value, value.levels)
        return checked(value, "it", allowed)

    def _derive(self, names: Iterable[str]) -> None:
        for name in in_working_order([name for name in names if name not in self._columns], self._derived):
            if name not in self._columns:
                expression = self._derived[name]
                value = self._with_special(self.compile(name, expression), expression.special)
                self._columns[name] = value._replace(name=name)

    def _with_special(self, value: Value, special: Sequence[float]) -> Value:
        if not special:
            return value
        return value._replace(quantity=self.program.add(ops.recode(dict.fromkeys(special, nan)), value.quantity))

    def _leaf(self, node: Node) -> Value:
        kind, written = node
        if kind == "column":
            if written not in self._columns:
                raise MistypedError(no_such_column(str(written), [*self._columns, *self._derived]))
            return self._columns[str(written)]
        if kind == "text":
            return self._text(str(written))
        if kind == "null":
            return self._constant("null", nan)
        return self._constant("date" if kind == "date" else "numeric", float(written))

    def _operator(self, operator: str, operands: list[Value]) -> Value:
        add, title = self.program.add, operator if operator[0].isalpha() else f"`{operator}`"
        if operator in ops.ARITHMETIC:
            numbers = [checked(operand, title, ["numeric"]).quantity for operand in operands]
            return plain("numeric", add(ops.ARITHMETIC[operator], *numbers))
        if operator in ops.EXTREMES:
            kind = ordered_type(title, operands)
            return plain(kind, reduce(partial(add, ops.EXTREMES[operator]), [it.quantity for it in operands]))
        if operator in ("DAYS", "MONTHS"):
            start, end = (checked(operand, title, ["date"]).slot for operand in operands)
            if operator == "MONTHS":
                start, end = add(ops.MONTH, start), add(ops.MONTH, end)
            return plain("numeric", add(ops.ARITHMETIC["-"], end, start))
        if operator == "CASE":
            conditions = [self._condition("WHEN", operand).slot for operand in operands[:-1:2]]
            return self._choice(title, conditions, [*operands[1::2], operands[-1]])
        if operator == "COALESCE":
            are_known = [add(ops.NOT, add(ops.IS_BLANK, operand.slot)) for operand in operands[:-1]]
            return self._choice(title, are_known, operands)
        return plain("condition", self._test(operator, title, operands))

    def _test(self, operator: str, title: str, operands: list[Value]) -> int:
        add, (first, *others) = self.program.add, operands
        if operator in ops.CONNECTIVES:
            return add(ops.CONNECTIVES[operator], *[self._condition(title, operand).slot for operand in operands])
        if operator == "NOT":
            return add(ops.NOT, self._condition(title, first).slot)
        if operator == "IS NULL":
            return add(ops.IS_BLANK, first.slot)
        if operator in ("=", "IN"):
            return self._is_among(title, first, others)
        if operator == "<>":
            return add(ops.NOT, self._is_among(title, first, others))
        ordered_type(title, operands)
        if operator != "BETWEEN":
            return add(ops.COMPARISONS[operator], first.quantity, others[0].quantity)
        ends = zip((">=", "<="), others, strict=True)
        return add(
            ops.CONNECTIVES["AND"], *[add(ops.COMPARISONS[it], first.quantity, end.quantity) for it, end in ends]
        )

    def _is_among(self, title: str, value: Value, others: Sequence[Value]) -> int:
        """A column's tests against constants become one look-up."""
        add, constants = self.program.add, self.program.constants
        tests, wanted = [], []
        for other in others:
            left, right = self._comparable(title, value, other)
            by_spelling = self._same_spelling(left, right)
            if left.type == right.type == "categorical":
                self._meet(left, right)
                self._meet(right, left)
                right = plain("categorical", self.as_levels(right, left.levels))
            constant = constants.get(right.slot, nan)
            if constant == constant and left.slot == value.slot and (left.type, constant) != ("categorical", UNSEEN):
                wanted.append(constant)
                continue
            test = add(ops.COMPARISONS["="], left.slot, right.slot)
            if left.type == "categorical":  # Two levels that are both new may or may not be the same.
                are_new = [add(ops.is_among([UNSEEN]), side.slot) for side in (left, right)]
                test = add(ops.CHOOSE, add(ops.CONNECTIVES["AND"], *are_new), self.program.constant(nan), test)
            tests.append(test if by_spelling is None else add(ops.FILL, by_spelling, test))
        tests += [add(ops.is_among(wanted), value.slot)] if wanted else []
        return tests[0] if len(tests) == 1 else add(ops.CONNECTIVES["OR"], *tests)

    def _same_spelling(self, left: Value, right: Value) -> int | None:
        """Compares the text of two inputs where either has a new level, and is blank elsewhere."""
        if left.spelling is None or right.spelling is None:
            return None
        add = self.program.add
        has_new = add(ops.CONNECTIVES["OR"], *[add(ops.is_among([UNSEEN]), side.slot) for side in (left, right)])
        is_same = add(ops.COMPARISONS["="], left.spelling, right.spelling)
        return add(ops.CHOOSE, has_new, is_same, self.program.constant(nan))

    def _comparable(self, title: str, left: Value, right: Value) -> tuple[Value, Value]:
        if "null" in (left.type, right.type) or left.type == right.type:
            return left, right
        if not {left.slot, right.slot} & self.program.constants.keys():
            left, right = self._as_flag(left), self._as_flag(right)
        if converted := self._as_type_of(left, right):
            return as_text(left), converted
        if converted := self._as_type_of(right, left):
            return converted, as_text(right)
        raise mismatch(title, left, right)

    def _as_type_of(self, column: Value, value: Value) -> Value | None:
        """Gives a value that can be compared with the column: 1 for the level '1', and 'yes' for the number 1."""
        constant, levels = self.program.constants.get(value.slot, nan), levels_of(column)
        if column.type == "numeric" and value.type == "categorical" and constant == 0:
            truth = truth_of(value.levels[0])
            return None if truth is None else self._constant("numeric", truth)
        if column.type not in ("categorical", "condition"):
            return None
        if value.type == "numeric" and constant == constant:
            could_match = not levels or any(level_number(it) is not None or truth_of(it) is not None for it in levels)
            return self._text(number_label(constant)) if could_match else None
        return as_text(value) if value.type in ("categorical", "condition") else None

    def _meet(self, value: Value, other: Value) -> None:
        if other.name not in other.origins:  # An input is compared by its spelling, so its levels need not be kept.
            self._tell_apart(value, other.levels)
        if value.name and other.slot in self.program.constants:
            self.unmatched += [(value.name, it) for it in other.levels if find_level(value.levels, [it]) == [None]]

    def _tell_apart(self, value: Value, texts: Sequence[str]) -> None:
        for origin in value.origins:
            self.compared.setdefault(origin, []).extend(texts)

    def _condition(self, title: str, value: Value) -> Value:
        """A column of flags, such as yes and no or 1 and 0, is a condition too."""
        value = self._as_flag(value)
        codes = find_level(value.levels, TRUTH_LEVELS)
        if value.type != "categorical" or not value.name or (value.levels and codes == [None, None]):
            return checked(value, title, ["condition"])
        self._tell_apart(value, TRUTH_LEVELS)
        table = {code: float(truth) for truth, code in enumerate(codes) if code is not None}
        return plain("condition", self.program.add(ops.recode(table, nan), value.slot))

    def _as_flag(self, value: Value) -> Value:
        """Makes a condition of a column of 0 and 1, as one database exports what another holds as true and false."""
        if value.name not in self._numeric_flags:
            return value
        slot = self.program.add(ops.recode({0.0: 0.0, 1.0: 1.0}, nan), value.slot)
        return plain("condition", slot)._replace(name=value.name)

    def _choice(self, title: str, conditions: list[int], values: list[Value]) -> Value:
        """The first of the values whose condition is true, or else the last."""
        if any(value.type == "categorical" for value in values):
            values = self._in_common_levels([as_text(value) for value in values])
        typed = [value for value in values if value.type != "null"] or values
        if odd := next((value for value in typed if value.type != typed[0].type), None):
            raise mismatch(title, typed[0], odd)

        def choose(slots: list[int]) -> int:
            pairs = zip(conditions, slots, strict=False)
            return self.program.add(ops.CHOOSE, *[slot for pair in pairs for slot in pair], slots[-1])

        slots, quantities = [value.slot for value in values], [value.quantity for value in values]
        slot, origins = choose(slots), frozenset[str]().union(*(value.origins for value in values))
        quantity, blank = slot if quantities == slots else choose(quantities), self.program.constant(nan)
        spelling = choose([blank if it.spelling is None else it.spelling for it in values]) if origins else None
        return Value(typed[0].type, slot, quantity, typed[0].levels, origins, spelling=spelling)

    def _in_common_levels(self, values: list[Value]) -> list[Value]:
        levels: list[str] = []
        for value in values:
            levels += [
                it for it, code in zip(value.levels, find_level(levels, value.levels), strict=True) if code is None
            ]
        common = []
        for value in values:
            if value.type == "categorical":
                self._tell_apart(value, levels)
                slot = self.as_levels(value, levels)
                value = value._replace(slot=slot, quantity=slot, levels=tuple(levels))
            common.append(value)
        return common

    def _constant(self, kind: Type, value: float) -> Value:
        return plain(kind, self.program.constant(value))

    def _text(self, text: str) -> Value:
        return self._constant("categorical", 0)._replace(levels=(text,))
