"""Settling a recipe's features: ratios are sought first, since their parts may be weak alone, and then all compete."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddsmith.parallel import Progress, parallel_map, part_of
from oddsmith.scoring.choices import Selected
from oddsmith.scoring.expressions.syntax import column_text
from oddsmith.scoring.inputs.features import Feature
from oddsmith.scoring.recipe import Recipe, Select
from oddsmith.training.building.ratios import Ratio, divide, find_ratios
from oddsmith.training.building.selection import ForwardSelection
from oddsmith.training.building.working_model import Candidate, candidate_of, outcomes_of, quantities, rows_to_search
from oddsmith.training.cases import Cases
from oddsmith.training.fitting import DIRECTIONS
from oddsmith.training.leaks import find_leaks
from oddsmith.training.step_checks import is_scorecard

CARD_FEATURES = 12
AUTO_FEATURES = 40  # also of the working model against which ratios are tested
WITH_WEAK_FEATURES = 25


class Choice(NamedTuple):
    """The cases with the chosen features. The `carriers` are the few that hold most of their power."""

    cases: Cases
    selection: tuple[Selected, ...] | None = None
    carriers: tuple[str, ...] = ()
    is_noise: bool = False


def choose_features(recipe: Recipe, cases: Cases, barred: Collection[str], progress: Progress) -> Choice:
    """Chooses among the two-class cases' features that are not `barred`, and among their ratios."""
    progress(0, "Binning the features")
    rows = rows_to_search(cases, recipe.seed)
    outcomes, smooth = outcomes_of(rows), not is_scorecard(recipe)

    def candidate(feature: Feature) -> Candidate:
        direction = DIRECTIONS[recipe.transform_of(feature.name).monotone]
        return candidate_of(feature, rows.column(feature.name)[1], outcomes, direction)

    candidates = list(parallel_map(candidate, [it for it in cases.features if it.name not in barred]))
    ratios: dict[Ratio, Candidate] = {}
    if recipe.find_ratios:
        progress(0.2, "Looking for ratios")
        working = ForwardSelection(candidates, outcomes, AUTO_FEATURES, smooth=smooth)
        working.grow()
        ratios = _ratios(recipe, cases, working, part_of(progress, 0.3, 0.7))
        candidates = [*candidates, *ratios.values()]
    if not recipe.select and not recipe.is_automatic:
        return Choice(_with_ratios(cases, [it.feature.name for it in candidates], ratios))

    progress(0.7, "Selecting features")
    selection = ForwardSelection(candidates, outcomes, _most_features(recipe), smooth=smooth)
    _select(recipe, selection, part_of(progress, 0.7, 1))
    if is_noise := not selection.kept:
        selection.keep(selection.strongest_first[0], "No feature adds more than chance would, and a model needs one.")
    names = [it.feature.name for it in candidates]
    left_out = {it: selection.why_not(it) for it in selection.strongest_first if it not in selection.kept}
    reasons = selection.kept | left_out
    chosen = _with_ratios(cases, [names[index] for index in sorted(selection.kept)], ratios)
    if is_noise and recipe.classifier.takes_features:
        # The strongest of many would look real to the classifier. Shown one value, it gives the base rate.
        chosen = replace(chosen, values=np.full_like(chosen.values, chosen.features[0].typical_code))
    return Choice(
        chosen,
        tuple(Selected(feature=names[it], kept=it in selection.kept, reason=reason) for it, reason in reasons.items()),
        tuple(names[index] for index in selection.carriers()),
        is_noise,
    )


def _ratios(recipe: Recipe, cases: Cases, working: ForwardSelection, progress: Progress) -> dict[Ratio, Candidate]:
    taken = {*(it.name for it in cases.features), *recipe.derive, *recipe.exclude, *recipe.protected, *recipe.columns}

    def is_allowed(ratio: Ratio) -> bool:
        values = divide(*(quantities(*cases.column(part.name)) for part in ratio))
        if ratio.name in taken or (not recipe.imputes and np.isnan(values).any()):
            return False
        feature = Feature.of(ratio.name, values, None)
        return not find_leaks(replace(cases, features=(feature,), values=values[:, None]))

    # Through a ratio, a feature could move the probability against its `monotone`.
    ordered = (working.candidates[index] for index in working.strongest_first)
    parts = [it for it in ordered if not recipe.transform_of(it.feature.name).monotone]
    return find_ratios(working.model, parts, recipe.find_ratios, is_allowed, progress)


def _select(recipe: Recipe, selection: ForwardSelection, progress: Progress) -> None:
    select = recipe.select or Select()
    selection.grow(select.keep, progress)
    if _can_use_pairs(recipe):
        selection.add_interactions()
    # The best few of very many weak features are mostly the luckiest, and would mislead a classifier's shrinkage.
    if recipe.select is None and (is_scorecard(recipe) or len(selection.candidates) <= AUTO_FEATURES):
        selection.add_weak(up_to=WITH_WEAK_FEATURES)


def _most_features(recipe: Recipe) -> int | None:
    if recipe.select and recipe.select.max_features:
        return recipe.select.max_features
    if recipe.is_automatic:
        return CARD_FEATURES if is_scorecard(recipe) else AUTO_FEATURES
    return None


def _can_use_pairs(recipe: Recipe) -> bool:
    classifier = recipe.classifier
    if classifier.type == "additive":
        return bool(classifier.pairs)
    return recipe.degree > 1 if classifier.type in ("logistic", "lda") else not is_scorecard(recipe)


def _with_ratios(cases: Cases, names: list[str], ratios: Collection[Ratio]) -> Cases:
    """Returns the cases with only the named features, of which some may be ratios."""
    kept = [ratio for ratio in ratios if ratio.name in names]
    if not kept:
        return cases if len(names) == len(cases.features) else cases.only(names)
    needed = {*names, *(part.name for ratio in kept for part in ratio)}
    expressions = {ratio.name: " / ".join(column_text(part.name) for part in ratio) for ratio in kept}
    return cases.only([it.name for it in cases.features if it.name in needed]).with_derived(expressions).only(names)
