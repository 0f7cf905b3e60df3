"""Fitting a recipe that leaves choices to the rows: which ratios, which features, and which classifier."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddsmith.errors import InvalidError, Notice, listing, quote
from oddsmith.parallel import Progress, part_of
from oddsmith.scoring.choices import Selected
from oddsmith.scoring.model import Model
from oddsmith.scoring.recipe import Recipe
from oddsmith.training.building.features import Choice, choose_features
from oddsmith.training.building.leaderboard import best_of, entrants
from oddsmith.training.cases import Cases
from oddsmith.training.fitting import fit_classifier, without_unused
from oddsmith.training.leaks import LEAK, find_leaks
from oddsmith.training.roles import named_features

_SEARCH_SHARE = 0.3
_NO_SELECTION = "With more than two classes, features are not selected."


def search(recipe: Recipe, cases: Cases, progress: Progress) -> Model:
    """Makes the choices of an untuned recipe from these rows alone, and fits."""
    if not recipe.is_automatic:
        choice = choose_features(recipe, cases, (), part_of(progress, 0, _SEARCH_SHARE))
        progress(_SEARCH_SHARE, f"Fitting {recipe.classifier.type}")
        model = fit_classifier(recipe, choice.cases)[0]
        notices = [_nothing_selected(model)] if choice.is_noise else []
        model = replace(model, selection=choice.selection, warnings=(*notices, *model.warnings))
        return without_unused(model, choice.cases)
    if cases.positive is None:
        all_kept = (Selected(feature=it.name, kept=True, reason=_NO_SELECTION) for it in cases.features)
        return replace(best_of(entrants(recipe, cases), recipe, cases, progress), selection=tuple(all_kept))

    progress(0, "Screening the columns")
    leaks = _unnamed_leaks(recipe, cases)
    choice = choose_features(recipe, cases, leaks, part_of(progress, 0, _SEARCH_SHARE))
    tried = entrants(recipe, choice.cases)[: 1 if choice.is_noise else None]
    model = best_of(tried, recipe, choice.cases, part_of(progress, _SEARCH_SHARE, 1))
    if recipe.threshold is None:
        model = model.with_threshold(float(np.average(cases.y == cases.positive, weights=cases.weights)))
    set_aside = [
        Selected(feature=name, kept=False, reason=f"It is a possible leak: {reason}.") for name, reason in leaks.items()
    ]
    warnings = (*_leaks_left_out(leaks), *model.warnings, *_too_good(model, choice))
    model = replace(model, selection=(*(choice.selection or ()), *set_aside), warnings=warnings)
    return without_unused(model, choice.cases)


def _unnamed_leaks(recipe: Recipe, cases: Cases) -> dict[str, str]:
    leaks = {name: reason for name, reason in find_leaks(cases) if name not in named_features(recipe)}
    if len(leaks) == len(cases.features):
        raise InvalidError(
            "no_usable_features",
            f"Every column gives the outcome away alone, so `auto` left them all out: {listing(leaks)}. "
            "Name in `features` those that are known when the decision is made.",
        )
    return leaks


def _leaks_left_out(leaks: Mapping[str, str]) -> list[Notice]:
    message = (
        f"Left out for giving the outcome away alone, as a column recorded after it does: {listing(leaks, 20)}. "
        "If one is known when the decision is made, name it in `select.keep` or `features`."
    )
    return [Notice(code="leaks_left_out", message=message)] if leaks else []


def _too_good(model: Model, choice: Choice) -> list[Notice]:
    """Warns of features that give the outcome away together. One that does so alone has its own warning."""
    auc = next(entry.auc for entry in model.leaderboard or () if entry.chosen)
    if auc is None or auc < LEAK.auc or not choice.carriers or find_leaks(choice.cases):
        return []
    message = (
        f"An AUC of {auc:.3f} on held-out rows is implausibly good, though no feature gives the outcome away alone. "
        f"It is carried by {listing(choice.carriers)}. Check that all they rest on is known when the decision is made."
    )
    return [Notice(code="possible_leak", message=message)]


def _nothing_selected(model: Model) -> Notice:
    message = (
        f"No feature adds more than chance would. A model needs one, so {quote(model.feature_names[0])} was kept, but "
        "expect no better than the base rate on new rows."
    )
    return Notice(code="nothing_selected", message=message)
