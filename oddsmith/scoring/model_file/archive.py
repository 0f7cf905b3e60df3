"""A model as one file, and back. A file from outside is checked for everything that training leaves true."""

import json
from math import isclose
from typing import Annotated

import numpy as np
from pydantic import Field

from oddsmith.classifiers.design import UNSEEN
from oddsmith.classifiers.plain import to_plain
from oddsmith.errors import Notice, TooLargeError
from oddsmith.limits import Limits
from oddsmith.scoring.choices import LeaderboardEntry, Selected
from oddsmith.scoring.explain import attribution
from oddsmith.scoring.expressions.compiler import Compiler
from oddsmith.scoring.expressions.syntax import parse
from oddsmith.scoring.expressions.tree import inputs_behind
from oddsmith.scoring.model import Model
from oddsmith.scoring.model_file import container
from oddsmith.scoring.model_file.manifest import FORMAT, PlanManifest, damaged, read_manifest, require
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.tuning import Tuning

_Position = Annotated[int, Field(ge=0, lt=2**53)]


class Manifest(PlanManifest, extra="forbid"):
    recipe: Recipe
    rows: _Position
    warnings: tuple[Notice, ...]
    tuning: Tuning | None
    selection: tuple[Selected, ...] | None
    leaderboard: tuple[LeaderboardEntry, ...] | None
    support_rows: list[_Position] | None


def dump(model: Model) -> bytes:
    fitted, arrays = to_plain(model.fitted)
    manifest = Manifest(
        format=FORMAT,
        recipe=model.recipe,
        target=model.target,
        seed=model.seed,
        classifier=model.classifier.model_dump(),
        classes=model.classes,
        positive=model.positive,
        rows=model.rows,
        warnings=model.warnings,
        tuning=model.tuning,
        reading=model.reading,
        features=model.features,
        chains=model.encoder.chains,
        terms=model.encoder.terms,
        support_rows=None if model.support_rows is None else model.support_rows.tolist(),
        population=model.population,
        decision_settings=model.decision_settings,
        inputs=model.fit_inputs,
        refuses_empty_rows=model.refuses_empty_rows,
        derived=dict(model.derived),
        selection=model.selection,
        leaderboard=model.leaderboard,
        fitted=fitted,
    )
    return container.pack(manifest.model_dump_json(), arrays)


def load(data: bytes, limits: Limits | None = None) -> Model:
    """`limits` are for a file from outside. What a store already holds opens whatever they are now."""
    document, arrays = container.unpack(data, limits)
    manifest = read_manifest(Manifest, document)
    if limits:
        _check_limits(manifest, limits)
    plan = manifest.plan_fields(arrays)
    support = plan["fitted"].support_vectors()
    require({"support rows": len(manifest.support_rows or ()) == (0 if support is None else len(support.positions))})
    model = Model(
        **plan,
        recipe=manifest.recipe,
        rows=manifest.rows,
        warnings=manifest.warnings,
        tuning=manifest.tuning,
        selection=manifest.selection,
        leaderboard=manifest.leaderboard,
        support_rows=None if support is None else np.array(manifest.support_rows),
    )
    if limits:
        with np.errstate(all="ignore"):
            _check_lineage(model)
            _check_plausible(model)
            _check_answers(model)
    return model


def _check_lineage(model: Model) -> None:
    """Each tree is that of its text, and the inputs are exactly those that lead to the features."""
    policy, by_name = model.decision_settings.policy, {column.name: column for column in model.inputs}
    expressions = [*model.derived.values(), *(policy.rules + policy.offers if policy else ())]
    require({"expressions": all(parse("the model file", it.text).nodes == it.nodes for it in expressions)})
    needed, names = inputs_behind(model.feature_names, model.derived), [column.name for column in model.fit_inputs]
    are_distinct = len(by_name) == len(model.inputs) and by_name.keys().isdisjoint(model.derived)
    require({"inputs": are_distinct and sorted(needed) == sorted(names) and list(by_name)[: len(names)] == names})
    compiler = Compiler(model.inputs, model.derived)
    for feature in model.features:
        kind, sent = compiler.column(feature.name).type, by_name.get(feature.name)
        is_number = kind in ("numeric", "null")
        if sent:
            suits = (
                sent.model_copy(update={"levels": sent.levels and sent.levels[: len(feature.levels or ())]}) == feature
            )
        else:
            suits = is_number if feature.levels is None else kind != "date"
        require({"features": suits})
    require({"policy": policy is None or model.decider is not None})


def _check_plausible(model: Model) -> None:
    """What training always leaves true, and the shapes alone do not show."""
    population, rows = model.population, np.array(model.population.background)
    levels = {index: range(len(feature.levels)) for index, feature in enumerate(model.features) if feature.levels}
    ranges = [np.array([it.min, it.typical, it.max]) for it in model.features if it.levels is None]
    distributions = [*population.features, *population.probabilities]
    ranges += [np.array(numbers) for it in distributions for numbers in (it.edges, it.percentiles)]
    shares = [population.background_weights, *([*it.shares, it.missing] for it in distributions)]
    rules = {
        "classifier type": model.recipe.classifier.type in (model.classifier.type, "auto"),
        "target": model.target == model.recipe.target,
        "positive class": getattr(model.fitted, "positive", model.positive) == model.positive,
        "levels": all(np.isin(rows[:, index], codes).all() for index, codes in levels.items()),
        "ranges": all((np.diff(values) >= 0).all() for values in ranges),
        "shares": all(min(parts) >= 0 and isclose(sum(parts), 1, rel_tol=1e-6) for parts in shares),
    }
    require(rules)


def _check_limits(manifest: Manifest, limits: Limits) -> None:
    sizes = {
        "max_classes": len(manifest.classes),
        "max_columns": max(len(manifest.features), len(manifest.inputs)),
        "max_levels": max(
            len(feature.levels or ()) * (manifest.recipe.transform_of(feature.name).pool is None)
            for feature in manifest.features
        ),
        "max_terms": len(manifest.terms),
    }
    for name, size in sizes.items():
        if size > (most := getattr(limits, name)):
            raise TooLargeError(
                "model_too_large", f"The model needs {name} of {size:,}, and the limit here is {most:,}."
            )


def _check_answers(model: Model) -> None:
    """Numbers that are each in range can still overflow together."""
    typical = model.typical_values
    blank = np.where([feature.accepts_missing for feature in model.features], np.nan, typical)
    unseen = np.where([it.accepts_unseen and it.levels is not None for it in model.features], UNSEEN, typical)
    rows = np.array([typical, blank, unseen, *model.population.background])
    require({"blanks": model.classifier.takes_features or not np.isnan(model.encoder.encode(rows)).any()})
    overflows = model.predict_unchecked(rows).overflowed().any()
    if attribution.scale_of(model) == "log_odds":
        overflows |= not np.isfinite(attribution.attribute(model, rows).baselines).all()
    try:
        json.dumps([model.summary(), model.threshold], allow_nan=False)
    except ValueError:
        raise damaged("its summary overflows") from None
    if overflows:
        raise damaged("it overflows on ordinary rows")
