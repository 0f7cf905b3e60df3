"""Learning an encoder from training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Ints, Mask
from oddsmith.classifiers.numerics.coded import CodedMatrix, Matrix
from oddsmith.errors import InvalidError, Notice, listing
from oddsmith.scoring.recipe import Recipe
from oddsmith.scoring.transforms.chain import Chain
from oddsmith.scoring.transforms.encoding import Encoder
from oddsmith.scoring.transforms.redundancy import collinear_columns, is_constant
from oddsmith.scoring.transforms.terms import Term, divisors, expand
from oddsmith.training.cases import Cases
from oddsmith.training.incomplete import treatment_of_blanks

_LARGEST_TERM = 1e140  # Sums of squares of anything larger overflow.
_NAMES_SHOWN = 50


def fit_encoder(recipe: Recipe, cases: Cases) -> tuple[Encoder, Matrix, list[Notice]]:
    """The encoder, the (n, terms) design matrix it makes of these cases, and what was left out."""
    columns = zip(cases.features, cases.values.T, strict=True)
    chains = tuple(
        Chain.fit(feature, values, recipe.options_for(feature, treatment_of_blanks(recipe, feature, values, cases.y)))
        for feature, values in columns
    )
    encoder = Encoder(cases.features, chains, terms=())
    encoder = replace(encoder, terms=tuple(expand(encoder.shapes, recipe.degree)))
    if not encoder.terms:
        raise _nothing_varies(cases)
    with np.errstate(over="ignore", invalid="ignore"):
        x = encoder.encode_for(recipe.classifier, cases.values)
    if recipe.classifier.takes_features:
        return encoder, x, []

    constant, collinear = _redundant(encoder, x, find_collinear=recipe.classifier.drops_redundant)
    warnings = _absent_levels(encoder, cases) + _dropped_terms(encoder.names, constant, collinear)
    left_out = constant | collinear
    if recipe.missing == "auto" and recipe.classifier.needs_spread_in_each_class:
        left_out |= _singular_blank_terms(encoder, x, cases.y, left_out)
    kept = np.flatnonzero(~left_out)
    if not len(kept):
        raise _nothing_varies(cases)
    if len(kept) < len(encoder.terms):
        del x
        encoder = replace(encoder, terms=tuple(encoder.terms[index] for index in kept))
        x = encoder.encode_for(recipe.classifier, cases.values)
    return encoder, x, warnings


def _redundant(encoder: Encoder, x: Matrix, *, find_collinear: bool) -> tuple[Mask, Mask]:
    low, high = x.ranges() if isinstance(x, CodedMatrix) else (x.min(axis=0), x.max(axis=0))
    too_large = ~(np.maximum(-low, high) < _LARGEST_TERM)
    if too_large.any():
        raise InvalidError(
            "value_too_large",
            f"The values of {listing(_marked(encoder.names, too_large))} are too large to compute with. "
            "Set `standardize`, or lower the expansion's degree.",
        )
    constant = is_constant(low, high)
    if encoder.expands:
        constant = _with_multiples(encoder.terms, constant)
    collinear = collinear_columns(x, high - low, constant) if find_collinear else np.zeros_like(constant)
    if encoder.expands:
        collinear = _with_multiples(encoder.terms, collinear) & ~constant
    return constant, collinear


def _singular_blank_terms(encoder: Encoder, x: Matrix, y: Ints, left_out: Mask) -> Mask:
    """Marks the terms for a blank that, within some class, are constant or repeat other terms."""
    blank_columns = [
        chain.blank_column(feature) for chain, feature in zip(encoder.chains, encoder.features, strict=True)
    ]
    for_blank = np.array([any(blank_columns[it.feature] == it.column for it in term) for term in encoder.terms])
    singular = np.zeros_like(left_out)
    order = np.argsort(for_blank, kind="stable")  # Last, so that they are the ones to give way.
    for label in np.unique(y) if for_blank.any() else ():
        own = x[np.flatnonzero(y == label)][:, order]
        low, high = own.min(axis=0), own.max(axis=0)
        skipped = is_constant(low, high) | (left_out | singular)[order]
        singular[order] |= (skipped | collinear_columns(own, high - low, skipped)) & for_blank[order]
    return _with_multiples(encoder.terms, singular)


def _with_multiples(terms: Sequence[Term], redundant: Mask) -> Mask:
    """A multiple of a redundant term is redundant too."""
    dropped: set[Term] = set()
    for term, marked in zip(terms, redundant, strict=True):
        if marked or not dropped.isdisjoint(divisors(term)):
            dropped.add(term)
    return np.array([term in dropped for term in terms])


def _absent_levels(encoder: Encoder, cases: Cases) -> list[Notice]:
    """Warnings of levels that these rows lack. Only a resample can, since it keeps the whole dataset's coding."""
    warnings = []
    for feature, chain, column in zip(cases.features, encoder.chains, cases.values.T, strict=True):
        if (levels := chain.levels(feature)) is None:
            continue
        counts = np.bincount(chain.apply(column).astype(np.int64), minlength=len(levels))
        if not counts.all():
            message = (
                f"A refit had no rows with {listing(_marked(levels, counts == 0))} in "
                f"{listing([feature.name])}, so it learnt nothing about that level. Consider merging rare levels."
            )
            warnings.append(Notice(code="level_absent", message=message))
    return warnings


def _dropped_terms(names: Sequence[str], constant: Mask, collinear: Mask) -> list[Notice]:
    warnings = []
    if constant.any():
        message = (
            f"Left out of the fit for being constant in the training rows, or a multiple of a constant: "
            f"{listing(_marked(names, constant), _NAMES_SHOWN)}."
        )
        warnings.append(Notice(code="constant_columns", message=message))
    if collinear.any():
        message = (
            f"Left out of the fit for being collinear with earlier columns: "
            f"{listing(_marked(names, collinear), _NAMES_SHOWN)}. To keep a column, list it earlier in `features`, "
            "or set `ridge` or `shrinkage`."
        )
        warnings.append(Notice(code="collinear_columns", message=message))
    return warnings


def _marked(names: Sequence[str], marks: Mask) -> list[str]:
    return [names[index] for index in np.flatnonzero(marks).tolist()]


def _nothing_varies(cases: Cases) -> InvalidError:
    return InvalidError(
        "no_usable_features",
        f"Every feature ({listing(feature.name for feature in cases.features)}) is constant in the training rows, "
        "so there is nothing to learn from. Add a column that varies.",
    )
