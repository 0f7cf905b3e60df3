"""A fitted classifier as JSON and named arrays, and back. What is read may come from anywhere, so all is checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats
from oddsmith.classifiers.fitted import Arrays, Fitted, Plain
from oddsmith.errors import InvalidError, listing, quote

_ARRAY = "array"  # stands in the JSON for an array stored under the field's path


def to_plain(fitted: Fitted) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {}

    def write(value: Any, path: str) -> Any:
        if isinstance(value, Plain):
            return {field.name: write(getattr(value, field.name), f"{path}.{field.name}") for field in fields(value)}
        if isinstance(value, tuple):
            return [write(item, f"{path}.{index}") for index, item in enumerate(value)]
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return _ARRAY
        return value.item() if isinstance(value, np.generic) else value

    return {"form": fitted.form, "version": len(fitted.upgrades) + 1, "fitted": write(fitted, "fitted")}, arrays


def from_plain(
    forms: Mapping[str, type[Fitted]], document: Any, arrays: Mapping[str, NDArray[Any]], columns: int, classes: int
) -> Fitted:
    """Reads what `to_plain` wrote: one of `forms`, taking `columns` encoded columns and answering for `classes`."""
    form = document.get("form") if isinstance(document, dict) else None
    if not isinstance(form, str) or form not in forms:
        raise _damaged("form", f"one of {listing(forms)}")
    reader = _Reader(dict(arrays), {"columns": columns, "columns+1": columns + 1, "classes": classes})
    record = _upgraded(forms[form], document, reader.unread)
    with np.errstate(all="ignore"):
        fitted: Fitted = reader.read(forms[form], record, "fitted")
        if reader.unread:
            raise _damaged(listing(reader.unread), "absent")
        if not np.isfinite(fitted.score(np.zeros((1, columns))).probabilities).all():
            raise _damaged("numbers", "able to give probabilities")
    return fitted


def _upgraded(form: type[Fitted], document: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """The stored fields as this release has them. `arrays` is brought up to date in place."""
    version, record, latest = document.get("version", 1), document.get("fitted"), len(form.upgrades) + 1
    if type(version) is not int or not 1 <= version <= latest:
        raise InvalidError(
            "invalid_model",
            f"The model's classifier is stored in version {quote(version)} of its form, and this release reads 1 to "
            f"{latest}. Open it with the release that exported it, or a later one.",
        )
    if not isinstance(record, dict):
        raise _damaged("fitted", "an object")
    record = dict(record)
    for upgrade in form.upgrades[version - 1 :]:
        upgrade(record, arrays)
    return record


@dataclass
class _Reader:
    """Follows the annotations of a fitted form. An axis takes its length from the first array that has it."""

    unread: Arrays
    axes: dict[str, int]

    def read(self, kind: Any, value: Any, path: str) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            (present,) = (argument for argument in arguments if argument is not NoneType)
            return None if value is None else self.read(present, value, path)
        if origin is Annotated and get_origin(arguments[0]) is tuple:
            items = self.read(arguments[0], value, path)
            if len(items) != (length := self.axes.setdefault(arguments[1], len(items))):
                raise _damaged(path, f"of length {length}")
            return items
        if origin is tuple:
            if not isinstance(value, list):
                raise _damaged(path, "a list")
            return tuple(self.read(arguments[0], item, f"{path}.{index}") for index, item in enumerate(value))
        if origin is Annotated:
            return self._array(np.float64 if arguments[0] == Floats else np.int64, arguments[1].split(), path)
        if origin is Literal:
            if value not in arguments:
                raise _damaged(path, f"one of {listing(arguments)}")
            return value
        if issubclass(kind, Plain):
            return self._record(kind, value, path)
        if type(value) is not kind or (kind is float and not math.isfinite(value)):
            raise _damaged(path, f"a finite {kind.__name__}")
        return value

    def _record(self, kind: type[Plain], value: Any, path: str) -> Plain:
        kinds = {field.name: field.type for field in fields(kind)}
        if not isinstance(value, dict) or value.keys() != kinds.keys():
            raise _damaged(path, f"an object with {listing(kinds)}")
        record = kind(**{name: self.read(kinds[name], value[name], f"{path}.{name}") for name in kinds})
        if not record.is_sound():
            raise _damaged(path, "made of values that are in range and agree with each other")
        return record

    def _array(self, dtype: type[np.generic], axes: list[str], path: str) -> NDArray[Any]:
        array = self.unread.pop(path, None)
        if array is None or array.dtype != dtype or array.ndim != len(axes) or array.size == 0:
            raise _damaged(path, f"an array of {dtype.__name__}, {' by '.join(axes)}")
        shape = tuple(self.axes.setdefault(axis, length) for axis, length in zip(axes, array.shape, strict=True))
        if array.shape != shape or not np.isfinite(array).all():
            raise _damaged(path, f"finite and of shape {shape}")
        return array


def _damaged(part: str, expected: str) -> InvalidError:
    return InvalidError(
        "invalid_model", f"The model file is damaged: its classifier's {part} should be {expected}. Export it again."
    )
