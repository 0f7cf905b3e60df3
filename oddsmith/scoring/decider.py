"""Applying a policy: to arrays, to one row and as SQL."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats, Ints, Mask
from oddsmith.scoring.decision import APPROVE, DECISIONS, DECLINE, REFER
from oddsmith.scoring.expressions import operations as ops
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.tree import Expression, expression_error, inputs_behind
from oddsmith.scoring.expressions.values import Value, levels_of
from oddsmith.scoring.grades import Grade
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.policy import ParsedPolicy, Policy, ReasonGroup
from oddsmith.sql import Query
from oddsmith.tabular.values import Labels

MOST_REASONS = 4
NEGLIGIBLE = 1e-12
# What a policy can read of the model. In a row of values, they follow the inputs.
MODEL_COLUMNS = PROBABILITY, POINTS, GRADE, DOUBTFUL = (
    "model.probability",
    "model.points",
    "model.grade",
    "model.doubtful",
)

_FALSE, _TRUE, _BLANK = range(3)


class Verdicts(NamedTuple):
    """A policy's results for n rows, before any reason is sought."""

    decisions: Ints
    """(n,) indices into `DECISIONS`."""
    states: Ints
    """(n, rules): whether each is false (0), true (1) or blank (2)."""
    offers: dict[str, Floats | Labels]
    """Blank on a decline."""

    @property
    def holds(self) -> Mask:
        """(n, rules): the rules that are true of each row."""
        return np.asarray(self.states == _TRUE)

    @property
    def listed(self) -> Mask:
        """(n, rules): the rules that each row's answer lists."""
        return np.asarray(self.states != _FALSE)


class Ruling(NamedTuple):
    """A decision and why, as a reply has them. Many rows share one, so it is not to be changed."""

    decision: str
    rules: list[str]
    reasons: list[dict[str, str]]


class Decider:
    """A policy, compiled for one model.

    Attributes:
        compiler: What compiled it, which knows the levels that it names.
        reads: Every column that it names.
        gives_score_reasons: Whether any rule reads the model's score, so that reasons need contributions.
    """

    def __init__(
        self,
        policy: ParsedPolicy,
        derived: Mapping[str, Expression],
        features: Sequence[str],
        grades: Sequence[Grade],
        *,
        has_points: bool,
    ) -> None:
        self._rules, self._inputs = policy.written.rules, policy.inputs
        self.compiler = Compiler([*policy.inputs, *_model_columns(grades)], derived, conditions=[DOUBTFUL])
        self.reads = {name for expression in (*policy.rules, *policy.offers) for name in expression.columns}
        lacking = {POINTS: "only a scorecard has points"} if not has_points else {}
        lacking |= {GRADE: "the version has no grades"} if not grades else {}

        def compiled(name: str, expression: Expression, *types: Any) -> Value:
            if absent := next((column for column in expression.columns if column in lacking), None):
                raise expression_error(name, expression.text, f"there is no {absent}, as {lacking[absent]}")
            return self.compiler.compile(name, expression, types)

        tests = [compiled(rule.name, it, "condition").slot for rule, it in zip(self._rules, policy.rules, strict=True)]
        offers = {
            name: compiled(name, it, "numeric", "categorical", "condition")
            for name, it in zip(policy.written.offers, policy.offers, strict=True)
        }
        self.offer_levels = {
            name: None if it.type in ("numeric", "null") else levels_of(it) for name, it in offers.items()
        }
        self._outputs = self._add_decision(tests, [offer.quantity for offer in offers.values()])
        self._for_one_row = self.compiler.program.for_one_row(self._outputs)

        positions = {column.name: index for index, column in enumerate(policy.inputs)}
        behind = [inputs_behind(expression.columns, derived) for expression in policy.rules]
        self._rule_inputs = [[positions[name] for name in names if name in positions] for names in behind]
        self._reads_score = [not {PROBABILITY, POINTS, GRADE}.isdisjoint(names) for names in behind]
        self.gives_score_reasons = any(self._reads_score)
        own = (ReasonGroup.model_construct(code=name, text=name, features=(name,)) for name in features)
        grouped_as = names_in_groups(policy.written, features, derived)
        groups = [group for group in policy.written.reasons or own if not set(group.features).isdisjoint(grouped_as)]
        self._group_reasons = [{"code": group.code, "text": group.text} for group in groups]
        self._members = [[index for index, name in enumerate(grouped_as) if name in it.features] for it in groups]
        self._grounds = lru_cache(maxsize=4096)(self._find_grounds)

    def judge(self, inputs: Floats, of_model: Floats) -> Verdicts:
        """Decides rows from their inputs (n, inputs) and their `MODEL_COLUMNS` (n, 4)."""
        results = self.compiler.program.run(np.hstack([inputs, of_model]), self._outputs)
        split = 1 + len(self._rules)
        offers: dict[str, Floats | Labels] = {
            name: values if levels is None else Labels(np.nan_to_num(values, nan=-1).astype(np.int32), levels)
            for (name, levels), values in zip(self.offer_levels.items(), results.T[split:], strict=True)
        }
        return Verdicts(results[:, 0].astype(np.int64), results[:, 1:split].astype(np.int64), offers)

    def rulings(
        self, verdicts: Verdicts, inputs: Floats, contributions_of: Callable[[Ints], Floats]
    ) -> tuple[list[Ruling], Ints]:
        """Gives the distinct rulings, and each row's (n,). `contributions_of` is asked only of rows that need them."""
        lacks = np.zeros(inputs.shape, dtype=bool)
        for states, positions in zip(verdicts.states.T, self._rule_inputs, strict=True):
            rows = np.flatnonzero(states == _BLANK)
            for position in positions if len(rows) else ():
                values = inputs[rows, position]
                lacks[rows, position] = np.isnan(values) | np.isin(values, self._inputs[position].special)
        firsts, kinds = _distinct_rows(verdicts.decisions[:, None], verdicts.states, lacks[:, lacks.any(axis=0)])
        grounds = [
            self._grounds(decision, tuple(states), tuple(np.flatnonzero(lacks[row]).tolist()))
            for row, decision, states in zip(
                firsts, verdicts.decisions[firsts].tolist(), verdicts.states[firsts].tolist(), strict=True
            )
        ]
        groups = np.full((len(inputs), min(MOST_REASONS, len(self._members))), -1)
        if len(rows := np.flatnonzero(np.array([by_score for _, by_score in grounds], dtype=bool)[kinds])):
            groups[rows] = self._leading_groups(contributions_of(rows))
        firsts, codes = _distinct_rows(kinds[:, None], groups)
        pairs = zip(kinds[firsts].tolist(), groups[firsts].tolist(), strict=True)
        return [self._with_groups(grounds[kind][0], leading) for kind, leading in pairs], codes

    def decide_one(
        self, inputs: list[float], of_model: list[float], contributions_of: Callable[[], Sequence[float]]
    ) -> dict[str, Any]:
        """Gives one row's `decision`, `rules`, `offers` and `reasons`, in plain floats."""
        decision, *results = self._for_one_row(inputs + of_model)
        states, lacking = tuple(results[: len(self._rules)]), []
        if _BLANK in states:
            pairs = enumerate(zip(inputs, self._inputs, strict=True))
            lacking = [index for index, (value, column) in pairs if value != value or value in column.special]
        ruling, by_score = self._grounds(int(decision), states, tuple(lacking))
        if by_score:
            parts = contributions_of()
            sums = [sum([parts[index] for index in members]) for members in self._members]
            order = sorted(range(len(sums)), key=sums.__getitem__, reverse=True)[:MOST_REASONS]
            ruling = self._with_groups(ruling, [group for group in order if sums[group] > NEGLIGIBLE] or order[:1])
        offers = None
        if decision != DECLINE:
            offers = {
                name: None
                if value != value
                else value
                if levels is None
                else levels[int(value)]
                if value >= 0
                else None
                for (name, levels), value in zip(self.offer_levels.items(), results[len(states) :], strict=True)
            }
        return {"decision": ruling.decision, "rules": ruling.rules, "offers": offers, "reasons": ruling.reasons}

    def sql(self, inputs: Sequence[str], of_model: Sequence[str], query: Query) -> tuple[str, dict[str, str]]:
        """Gives the index of the decision, and each offer's number or code."""
        wanted = [self._outputs[0], *self._outputs[1 + len(self._rules) :]]
        decision, *offers = self.compiler.program.sql([*inputs, *of_model], wanted, query)
        return decision, dict(zip(self.offer_levels, offers, strict=True))

    def _add_decision(self, tests: list[int], offers: list[int]) -> list[int]:
        """Adds to the program the decision, each rule's state, and the offers that stand."""
        program = self.compiler.program
        add, constant = program.add, program.constant
        states = [add(ops.FILL, test, constant(_BLANK)) for test in tests]
        declining = [test for test, rule in zip(tests, self._rules, strict=True) if rule.decision == "decline"]
        declines = add(ops.CONNECTIVES["OR"], constant(0), *declining)
        # Blank unless every rule is false, or one is true.
        refers = add(ops.FILL, add(ops.CONNECTIVES["OR"], constant(0), *tests), constant(1))
        decision = add(ops.CHOOSE, declines, constant(DECLINE), refers, constant(REFER), constant(APPROVE))
        return [decision, *states, *(add(ops.CHOOSE, declines, constant(nan), offer) for offer in offers)]

    def _find_grounds(self, decision: int, states: tuple[float, ...], lacking: tuple[int, ...]) -> tuple[Ruling, bool]:
        """Gives the ruling with its rules' own reasons, and whether the score's reasons follow them."""
        listed = [index for index, state in enumerate(states) if state != _FALSE]
        deciding = listed
        if decision == DECLINE:
            deciding = [
                index for index in listed if states[index] == _TRUE and self._rules[index].decision == "decline"
            ]
        reasons = []
        for index in deciding:
            rule = self._rules[index]
            if not self._reads_score[index]:
                text = self._why_blank(index, lacking) if states[index] == _BLANK else rule.text
                reasons.append({"code": rule.name, "text": text or rule.name})
        by_score = len(reasons) < min(len(deciding), MOST_REASONS)
        return Ruling(
            DECISIONS[decision], [self._rules[index].name for index in listed], reasons[:MOST_REASONS]
        ), by_score

    def _why_blank(self, rule: int, lacking: tuple[int, ...]) -> str:
        read = self._rule_inputs[rule]
        if missing := [self._inputs[index].name for index in read if index in lacking]:
            return f"Missing information: {', '.join(missing)}"
        return (
            "Could not be worked out" + " from: " * bool(read) + ", ".join(self._inputs[index].name for index in read)
        )

    def _leading_groups(self, contributions: Floats) -> Ints:
        """(n, at most 4): the groups that sum above zero, largest first, or else the largest; padded with -1."""
        sums = np.column_stack([contributions[:, members].sum(axis=1) for members in self._members])
        order = np.argsort(-sums, axis=1, kind="stable")[:, :MOST_REASONS]
        order[:, 1:][~(np.take_along_axis(sums, order, axis=1)[:, 1:] > NEGLIGIBLE)] = -1
        return order

    def _with_groups(self, ruling: Ruling, groups: Sequence[int]) -> Ruling:
        reasons = ruling.reasons + [self._group_reasons[group] for group in groups if group >= 0]
        return Ruling(ruling.decision, ruling.rules, reasons[:MOST_REASONS])


def names_in_groups(policy: Policy, features: Sequence[str], derived: Mapping[str, Expression]) -> list[str]:
    """Gives the name by which each feature is found in a group. A ratio that is in none goes with its numerator."""
    named = {name for group in policy.reasons or () for name in group.features}
    return [
        derived[name].columns[0]
        if policy.reasons and name in derived and name not in named and derived[name].columns
        else name
        for name in features
    ]


def _model_columns(grades: Sequence[Grade]) -> list[Feature]:
    columns = [Feature(name=name, type="numeric", typical=0) for name in MODEL_COLUMNS]
    names = tuple(grade.name for grade in grades)
    columns[MODEL_COLUMNS.index(GRADE)] = Feature(name=GRADE, type="categorical", levels=names, typical="")
    return columns


def _distinct_rows(*parts: Ints | Mask) -> tuple[Ints, Ints]:
    """Gives the first row of each distinct kind, and each row's kind (n,)."""
    rows = np.ascontiguousarray(np.hstack(parts, dtype=np.int32, casting="unsafe"))
    _, firsts, kinds = np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0], True, True)
    return firsts, kinds
