"""A model as one file: a zip of `model.json` and `.npy` arrays. Reading it runs no code, and checks everything."""

import io
import json
import zlib
from math import prod
from typing import Annotated, Any, Self
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from app.classifiers.catalogue import AnyClassifier
from app.classifiers.plain import from_plain, to_plain
from app.errors import InvalidError, Notice, TooLargeError, UnreadableError, quote
from app.limits import Limits
from app.modelling.encoding import Encoder
from app.modelling.features import Feature
from app.modelling.model import Model
from app.modelling.population import Population
from app.modelling.recipe import Recipe
from app.modelling.terms import Term, are_well_formed
from app.modelling.tuning import Tuning

FORMAT = 1
_MANIFEST = "model.json"
_Position = Annotated[int, Field(ge=0, lt=2**53)]


class _Manifest(BaseModel, extra="forbid", allow_inf_nan=False):
    format: int
    recipe: Recipe
    classifier: AnyClassifier
    classes: tuple[str, ...] = Field(min_length=2)
    positive: int | None
    rows: _Position
    warnings: tuple[Notice, ...]
    tuning: Tuning | None
    features: tuple[Feature, ...] = Field(min_length=1)
    terms: tuple[Term, ...] = Field(min_length=1)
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
        if broken := [part for part, holds in rules.items() if not holds]:
            raise ValueError(f"{', '.join(broken)} at odds with the rest")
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
    if len(manifest.support_rows or ()) != (0 if support is None else len(support.positions)):
        raise _damaged("support rows at odds with the classifier")
    fill = None if manifest.fill is None else np.array(manifest.fill)
    return Model(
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


def _unpack(data: bytes, limits: Limits | None) -> tuple[Any, dict[str, NDArray[Any]]]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if limits and sum(member.file_size for member in archive.infolist()) > limits.max_upload_bytes:
                raise TooLargeError(
                    "unpacks_too_large", f"Unpacked, the model is over the limit of {limits.max_upload_bytes:,} bytes."
                )
            others = (name for name in archive.namelist() if name != _MANIFEST)
            document = json.loads(archive.read(_MANIFEST))
            _check_format(document)
            return document, {name.removesuffix(".npy"): _array(archive.read(name)) for name in others}
    except (BadZipFile, KeyError, ValueError, EOFError, RuntimeError, OSError, SyntaxError, zlib.error) as error:
        raise UnreadableError(
            "not_a_model",
            f"This is not a whole Oddsmith model file ({quote(str(error), 100)}). Send the file that a model's "
            "`export` route gave, unchanged.",
        ) from None


def _array(data: bytes) -> NDArray[Any]:
    """NumPy would set memory aside for whatever shape a header claims."""
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if prod(shape) * dtype.itemsize != len(data) - file.tell():
        raise ValueError("an array is not of its stated size")
    return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)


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


def _damaged(cause: str) -> InvalidError:
    return InvalidError("invalid_model", f"The model file is damaged ({cause}). Export it again.")
