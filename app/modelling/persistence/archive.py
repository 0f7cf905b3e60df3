"""A model as one file: a zip of `model.json` and `.npy` arrays. Reading it runs no code, and checks everything."""

import io
import json
import re
import zlib
from math import isclose, prod
from typing import Annotated, Any, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from app.classifiers.catalogue import AnyClassifier
from app.classifiers.plain import from_plain, to_plain
from app.errors import InvalidError, Notice, TooLargeError, UnreadableError, quote
from app.limits import MIB, Limits
from app.modelling.explain import attribution as explain
from app.modelling.inputs.features import Feature
from app.modelling.model import Model
from app.modelling.population import Population
from app.modelling.recipe import Recipe
from app.modelling.transforms.encoding import Encoder
from app.modelling.transforms.terms import Term, are_well_formed
from app.modelling.tuning import Tuning

FORMAT = 1
_MANIFEST = "model.json"
# Parsed, JSON takes many times its size. The largest arrays are not in it.
_MOST_MANIFEST_BYTES = 64 * MIB
_ARRAY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(<[fi]8)', 'fortran_order': False, 'shape': \(([0-9, ]{1,99})\), \} *\n",
    re.DOTALL,
)
# Every other type has the one fitted form of its own name.
_FORMS_BY_TYPE = {
    "svm": ("svm", "svm_ovo", "svm_ova"),
    "kernel_logistic": ("kernel_model",),
    "kernel_lda": ("kernel_model",),
}
_Position = Annotated[int, Field(ge=0, lt=2**53)]


class _Manifest(BaseModel, extra="forbid", allow_inf_nan=False):
    format: int = Field(ge=1, strict=True)
    recipe: Recipe
    classifier: AnyClassifier
    classes: tuple[str, ...] = Field(min_length=2)
    positive: int | None
    rows: _Position
    warnings: tuple[Notice, ...]
    tuning: Tuning | None
    features: tuple[Feature, ...] = Field(min_length=1)
    terms: tuple[Annotated[Term, Field(max_length=20)], ...] = Field(min_length=1)
    centre: list[float]
    scale: list[Annotated[float, Field(gt=0)]]
    fill: list[float] | None
    support_rows: list[_Position] | None
    population: Population
    fitted: dict[str, Any]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names, two_classes = [feature.name for feature in self.features], len(self.classes) == 2
        by_feature = [self.centre, self.scale, *([] if self.fill is None else [self.fill])]
        rules = {
            "classes": len(set(self.classes)) == len(self.classes),
            "positive class": self.positive in ((0, 1) if two_classes else (None,)),
            "threshold": two_classes or self.recipe.threshold is None,
            "classifier type": self.classifier.type == self.recipe.classifier.type,
            "features": names == self.recipe.features and len(set(names)) == len(names),
            "encoding": all(len(numbers) == len(names) for numbers in by_feature)
            and (self.fill is not None) == (self.recipe.missing == "impute"),
            "terms": are_well_formed(self.terms, self.features),
            "training summary": self.population.describes(len(names), len(self.terms), len(self.classes)),
        }
        _require(rules)
        return self


def dump(model: Model) -> bytes:
    fitted, arrays = to_plain(model.fitted)
    encoder = model.encoder
    manifest = _Manifest(
        format=FORMAT,
        recipe=model.recipe,
        classifier=model.classifier.model_dump(),
        classes=model.classes,
        positive=model.positive,
        rows=model.rows,
        warnings=model.warnings,
        tuning=model.tuning,
        features=encoder.features,
        terms=encoder.terms,
        centre=encoder.centre.tolist(),
        scale=encoder.scale.tolist(),
        fill=None if encoder.fill is None else encoder.fill.tolist(),
        support_rows=None if model.support_rows is None else model.support_rows.tolist(),
        population=model.population,
        fitted=fitted,
    )
    file = io.BytesIO()
    # `ZipInfo` has a fixed date, so equal models are equal files.
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST), manifest.model_dump_json())
        for name, array in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
    return file.getvalue()


def load(data: bytes, limits: Limits | None = None) -> Model:
    """`limits` are for a file from outside. What a store already holds opens whatever they are now."""
    document, arrays = _unpack(data, limits)
    manifest = _manifest(document)
    if limits:
        _check_limits(manifest, limits)
    fitted = from_plain(manifest.fitted, arrays, len(manifest.terms), len(manifest.classes))
    support = fitted.support_vectors()
    _require({"support rows": len(manifest.support_rows or ()) == (0 if support is None else len(support.positions))})
    fill = None if manifest.fill is None else np.array(manifest.fill)
    model = Model(
        recipe=manifest.recipe,
        classifier=manifest.classifier,
        encoder=Encoder(manifest.features, manifest.terms, np.array(manifest.centre), np.array(manifest.scale), fill),
        fitted=fitted,
        classes=manifest.classes,
        positive=manifest.positive,
        rows=manifest.rows,
        warnings=manifest.warnings,
        tuning=manifest.tuning,
        support_rows=None if support is None else np.array(manifest.support_rows),
        described=manifest.population,
    )
    if limits:
        with np.errstate(all="ignore"):
            _check_plausible(model, manifest.fitted["form"])
            _check_answers(model)
    return model


def _unpack(data: bytes, limits: Limits | None) -> tuple[Any, dict[str, NDArray[Any]]]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            members = {member.filename: member for member in archive.infolist()}
            manifest = members.pop(_MANIFEST)
            if limits:
                _check_unpacked_size(sum(member.file_size for member in archive.infolist()), limits.max_upload_bytes)
                _check_unpacked_size(manifest.file_size, _MOST_MANIFEST_BYTES, _MANIFEST)
            document = orjson.loads(_read(archive, manifest))
            _check_format(document)
            return document, {name.removesuffix(".npy"): _array(_read(archive, it)) for name, it in members.items()}
    except (BadZipFile, KeyError, ValueError, EOFError, RuntimeError, OSError, OverflowError, zlib.error) as error:
        cause = f"it has no {_MANIFEST}" if isinstance(error, KeyError) else quote(str(error), 100)
        raise UnreadableError(
            "not_a_model",
            f"This is not a whole Oddsmith model file ({cause}). Send the file that a model's `export` route gave, "
            "unchanged.",
        ) from None


def _check_unpacked_size(size: int, most: int, part: str = "the model") -> None:
    if size > most:
        raise TooLargeError("unpacks_too_large", f"Unpacked, {part} is over the limit of {most:,} bytes.")


def _read(archive: ZipFile, member: ZipInfo) -> bytes:
    """Unpacks no more than the stated size, which `zipfile` can promise of deflate alone, and only if given it."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise ValueError("a member is compressed by another method than deflate")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _array(data: bytes) -> NDArray[Any]:
    """Only what `dump` writes. NumPy's reader parses Python literals, and sets aside any memory a header claims."""
    header = _ARRAY_HEADER.match(data)
    if header is None:
        raise ValueError("a member is not an array of plain numbers")
    numbers = np.frombuffer(data, header[1].decode(), offset=header.end())
    shape = [int(length) for length in header[2].replace(b",", b" ").split()]
    if prod(shape) != len(numbers):
        raise ValueError("an array is not of its stated size")
    return numbers.reshape(shape).copy()


def _check_format(document: Any) -> None:
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise InvalidError(
            "newer_model", f"The model file has format {found}, newer than this release's {FORMAT}. Upgrade Oddsmith."
        )


def _manifest(document: Any) -> _Manifest:
    try:
        return _Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(f"{quote('.'.join(map(str, first['loc'])) or _MANIFEST)}: {first['msg']}") from None


def _check_limits(manifest: _Manifest, limits: Limits) -> None:
    sizes = {
        "max_classes": len(manifest.classes),
        "max_columns": len(manifest.features),
        "max_levels": max(len(feature.levels or ()) for feature in manifest.features),
        "max_terms": len(manifest.terms),
    }
    for name, size in sizes.items():
        if size > (most := getattr(limits, name)):
            raise TooLargeError(
                "model_too_large", f"The model needs {name} of {size:,}, and the limit here is {most:,}."
            )


def _check_plausible(model: Model, form: str) -> None:
    """What training always leaves true, and the shapes alone do not show."""
    encoder, population, kind = model.encoder, model.population, model.classifier.type
    rows = np.array([*population.background, *([] if encoder.fill is None else [encoder.fill])])
    levels = {index: range(len(feature.levels)) for index, feature in enumerate(model.features) if feature.levels}
    ranges = [np.array([it.min, it.typical, it.max]) for it in model.features if it.levels is None]
    distributions = [*population.features, *population.probabilities]
    ranges += [np.array(it.edges) for it in distributions]
    shares = [population.background_weights, *([*it.shares, it.missing] for it in distributions)]
    rules = {
        "classifier type": form in _FORMS_BY_TYPE.get(kind, (kind,)),
        "positive class": getattr(model.fitted, "positive", model.positive) == model.positive,
        "levels": all(np.isin(rows[:, index], codes).all() for index, codes in levels.items()),
        "encoding": all((encoder.centre[index], encoder.scale[index]) == (0, 1) for index in levels),
        "ranges": all((np.diff(values) >= 0).all() for values in ranges),
        "shares": all(min(parts) >= 0 and isclose(sum(parts), 1, rel_tol=1e-6) for parts in shares),
    }
    _require(rules)


def _check_answers(model: Model) -> None:
    """Numbers that are each in range can still overflow together."""
    rows = np.array([model.typical_values, *model.population.background])
    overflows = model.predict_unchecked(rows).overflowed().any()
    if explain.scale_of(model) == "log_odds":
        overflows |= not np.isfinite(explain.attribute(model, rows).baselines).all()
    try:
        json.dumps(model.summary(), allow_nan=False)
    except ValueError:
        raise _damaged("its summary overflows") from None
    if overflows:
        raise _damaged("it overflows on ordinary rows")


def _require(rules: dict[str, bool]) -> None:
    if broken := [part for part, holds in rules.items() if not holds]:
        raise _damaged(f"{', '.join(broken)} at odds with the rest")


def _damaged(cause: str) -> InvalidError:
    return InvalidError("invalid_model", f"The model file is damaged ({cause}). Export it again.")
