"""Treating the codes that are found in a column as special values, or warning of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import Notice, quote
from oddsmith.scoring.expressions.tree import in_working_order
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.inputs.levels import number_label
from oddsmith.scoring.lineage import Lineage
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.cases import Cases
from oddsmith.training.codes import find_codes

_COLUMNS_SHOWN = 30


def with_found_codes(recipe: Recipe, cases: Cases) -> Cases:
    """For a classifier that takes features whole, makes special the codes in these rows' inputs and features."""
    if not recipe.classifier.takes_features:
        return cases
    if derivation := cases.derivation:
        inputs = with_codes(recipe, derivation.inputs, derivation.values)
        if inputs != derivation.inputs:
            cases = _derived_again(replace(cases, derivation=derivation._replace(inputs=inputs)))
        cases = _with_derived_codes(recipe, cases)
    return replace(cases, features=with_codes(recipe, cases.features, cases.values))


def code_warnings(model: Model, cases: Cases) -> list[Notice]:
    """Says which codes the model found or, if it fits what it is given, which it has taken for quantities."""
    recipe = model.recipe
    columns = {it.name: it for it in (*model.fit_inputs, *model.features) if _may_have_codes(recipe, it)}
    if recipe.classifier.takes_features:
        code, found = "codes_found", {name: column.special for name, column in columns.items()}
        message = (
            "These look like codes, not quantities, and were treated as special values: {}. "
            "To switch that off for a column, set its `special` in `transforms` to []."
        )
    else:
        found_ratios = model.derived.keys() - recipe.derive.keys()
        code, found = (
            "suspected_codes",
            {name: find_codes(cases.column(name)[1]) for name in columns if name not in found_ratios},
        )
        message = (
            "These look like codes, but were fitted as quantities: {}. "
            "List them under `special` in `transforms`, or set that to [] if they are quantities."
        )
    return [Notice(code=code, message=message.format(listed))] if (listed := list_codes(found)) else []


def list_codes(by_column: Mapping[str, Sequence[float]]) -> str:
    named = [f"{', '.join(map(number_label, codes))} in {quote(name)}" for name, codes in by_column.items() if codes]
    return "; ".join(named[:_COLUMNS_SHOWN])


def _may_have_codes(recipe: Recipe, column: Feature) -> bool:
    return column.type == "numeric" and recipe.transform_of(column.name).special is None


def with_codes(recipe: Recipe, columns: Sequence[Feature], values: Floats) -> tuple[Feature, ...]:
    """Describes the columns again, with the codes that are found in their values (n, columns)."""
    return tuple(
        _described_again(column, own, codes)
        if _may_have_codes(recipe, column) and (codes := find_codes(own))
        else column
        for column, own in zip(columns, values.T, strict=True)
    )


def _with_derived_codes(recipe: Recipe, cases: Cases) -> Cases:
    """Makes a derived feature's codes blank in the arithmetic of the expressions that read it."""
    read = {name for expression in cases.expressions.values() for name in expression.columns}
    for name in in_working_order([it.name for it in cases.features if it.name in read], cases.expressions):
        if name not in (it.name for it in cases.features):
            continue
        feature, values = cases.column(name)
        if cases.derivation and _may_have_codes(recipe, feature) and (codes := find_codes(values)):
            coded = {**cases.expressions, name: cases.expressions[name].model_copy(update={"special": codes})}
            cases = _derived_again(replace(cases, derivation=cases.derivation._replace(expressions=coded)))
    return cases


def _derived_again(cases: Cases) -> Cases:
    """Works the derived features out anew, as codes have become blank in their arithmetic."""
    assert cases.derivation is not None, "there are derived features"
    inputs, input_values, expressions = cases.derivation
    places = [index for index, feature in enumerate(cases.features) if feature.name in expressions]
    features, values = list(cases.features), cases.values.copy(order="F")
    values[:, places] = Lineage(inputs, expressions, [features[index] for index in places]).apply(input_values)
    for index in places:
        features[index] = _described_again(features[index], values[:, index], features[index].special)
    return replace(cases, features=tuple(features), values=values)


def _described_again(column: Feature, values: Floats, special: Iterable[float]) -> Feature:
    accepts_missing = column.accepts_missing or bool(np.isnan(values).any())
    described = Feature.of(column.name, values, column.levels, tuple(special))
    return described.model_copy(update={"accepts_missing": accepts_missing, "accepts_unseen": column.accepts_unseen})
