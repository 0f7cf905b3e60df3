"""A file from outside is refused with a reason, or else it works."""

import io
import json
import tracemalloc
from functools import cache
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA

import numpy as np
import pytest

from oddsmith.classifiers.catalogue import FITTED_FORMS
from oddsmith.errors import InvalidError, OddsmithError, TooLargeError, UnreadableError
from oddsmith.limits import Limits
from oddsmith.monitoring.drift import drift
from oddsmith.scoring.explain.attribution import explain
from oddsmith.scoring.model_file import archive
from tests.scoring.model_files import MANIFEST, manifest, members, npy, with_members, with_value
from tests.scoring.training import clouds, table, train

LIMITS = Limits()
STEPS = {"special": [9], "clip": [0.1, 0.9], "spline": 2}
DERIVE = {"half": "x / 2"}
POLICY = {"rules": [{"name": "R", "when": "colour = 'pink' OR half > 1", "decision": "refer"}]}
FORMS = {
    "logistic": ("logistic", 2, {"missing": "impute", "unseen": "average", "transforms": {"x": STEPS}}),
    "lda": ("lda", 3, {"standardize": True}),
    "qda": ("qda", 2, {"derive": DERIVE, "features": ["half", "colour"], "policy": POLICY}),
    "kernel_density": ("kernel_density", 2, {}),
    "gaussian_mixture": ({"type": "gaussian_mixture", "components": 2}, 2, {}),
    "knn": ("knn", 3, {"expand": {"degree": 2}, "tune": {"grid": {"k": [3, 5]}}}),
    "svm": ({"type": "svm", "kernel": "linear"}, 2, {}),
    "svm_ovo": ({"type": "svm", "kernel": "polynomial"}, 3, {}),
    "svm_ova": ({"type": "svm", "multiclass": "ova"}, 3, {}),
    "kernel_model": ("kernel_logistic", 2, {}),
    "additive": ("additive", 2, {}),
    "scorecard": ("scorecard", 2, {}),
    "boosted_trees": ("boosted_trees", 2, {}),
    "blend": ("blend", 2, {}),
}
ODD_VALUES = [None, True, -1, 0, 1, 7, 2**63, 0.5, 1e308, -1e308, 5e-324, float("nan"), "", "\ud800", [], {}]
ARRAY_CHANGES = [
    lambda array: array * 0,
    lambda array: -array,
    lambda array: np.full_like(array, 1e308 if array.dtype.kind == "f" else 2**62),
    lambda array: array * 1e150 if array.dtype.kind == "f" else array + 1,
    lambda array: (array * 1e-300).astype(array.dtype),
    lambda array: array * np.nan,
    lambda array: array[1:],
    lambda array: array[..., :1],
    lambda array: array[None],
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array.astype(str),
]


@cache
def data(classes):
    x, y = clouds(90, 2, classes)
    return table(x=x[:, 0], colour=np.array(["blue", "green", "red"])[np.digitize(x[:, 1], [0, 1])], y=y)


@cache
def file_of(form):
    classifier, classes, fields = FORMS[form]
    return archive.dump(train(data(classes), classifier, **fields).model)


def places(value, path=()):
    """The path to every part of a document. A list's first and last items stand for the rest."""
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if isinstance(value, list) and value else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def works(file, change):
    """False if the file is refused. A file that is accepted must do all that the service asks of a model."""
    try:
        model = archive.load(file, LIMITS)
    except OddsmithError:
        return False
    try:
        model = archive.load(archive.dump(model))
        json.dumps([model.summary(), model.threshold], allow_nan=False)
        values = np.array([[0.3, 0], [-2, 1], [4, 2]])[:, : len(model.features)]
        labels, shares, _ = model.predict(values)[:3]
        assert set(labels) <= set(range(len(model.classes)))
        assert shares.min() >= 0
        assert shares.sum(axis=1) == pytest.approx(1)
        json.dumps([explain(model, values), drift(model, data(2)).model_dump()], allow_nan=False)
    except InvalidError as error:  # As an honest model's may, its arithmetic can overflow on a row.
        if error.code != "value_too_large":
            raise AssertionError(change) from error
    except Exception as error:
        raise AssertionError(change) from error
    return True


def refusal(file, kind=InvalidError, limits=LIMITS):
    with pytest.raises(kind) as raised:
        archive.load(file, limits)
    return raised.value


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("form", FITTED_FORMS)
class TestEveryForm:
    def test_a_file_survives_a_round_trip_byte_for_byte(self, form):
        assert manifest(file_of(form))["fitted"]["form"] == form
        assert archive.dump(archive.load(file_of(form), LIMITS)) == file_of(form)
        assert works(with_members(file_of(form), {}, ZIP_DEFLATED), "compressed on its way")

    @pytest.mark.sweep
    def test_any_value_changed(self, form):
        file = file_of(form)
        # The parts that forms share are tried on a linear model and on a curved one.
        paths = [path for path in places(manifest(file)) if form in ("logistic", "knn") or path[0] == "fitted"]
        outcomes = [works(with_value(file, path, value), (path, value)) for path in paths for value in ODD_VALUES]
        assert set(outcomes) == {True, False}

    def test_any_array_changed(self, form):
        file = file_of(form)
        arrays = {name: np.load(io.BytesIO(content)) for name, content in members(file).items() if name != MANIFEST}
        for name, array in arrays.items():
            assert not works(with_members(file, {name: None}), name)
            for number, change in enumerate(ARRAY_CHANGES):
                works(with_members(file, {name: npy(change(array))}), (name, number))


def test_a_file_cut_short_anywhere_is_refused():
    file = file_of("qda")
    assert {refusal(file[:length], UnreadableError).code for length in range(0, len(file), 7)} == {"not_a_model"}


def test_a_changed_byte_is_refused_or_changes_nothing():
    file, random = file_of("qda"), np.random.default_rng(0)
    for position, bits in enumerate(random.integers(1, 256, len(file))):
        changed = file[:position] + bytes([file[position] ^ bits]) + file[position + 1 :]
        assert not works(changed, position) or archive.dump(archive.load(changed)) == file


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000000,)}",
        "{'descr': '<f8', 'fortran_order': False, 'shape': (-1, -1)}",
        "{'descr': '<f8', 'fortran_order': False, 'shape': (True,)}",
        "{'descr': '|O', 'fortran_order': False, 'shape': (1,)}",
        "{'descr': (), 'fortran_order': False, 'shape': (1,)}",
        "{[]: 1}",
        "{'descr': (",
        "print('hello')",
    ],
)
def test_an_arrays_header_is_not_trusted(header):
    array = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + bytes(8)
    assert refusal(with_members(file_of("qda"), {"fitted.priors.npy": array}), UnreadableError).code == "not_a_model"


@pytest.mark.parametrize(
    ("form", "path", "value"),
    [
        ("logistic", ("format",), 0),
        ("logistic", ("positive",), 0),
        ("svm", ("positive",), 0),
        ("logistic", ("chains", 1, "steps", 0, "fill"), 0.5),
        ("logistic", ("chains", 1, "basis"), {"step": "number", "centre": 1}),
        ("logistic", ("chains", 0, "steps"), []),
        ("logistic", ("features", 0, "min"), 100),
        ("logistic", ("population", "background", 0, 1), 3),
        ("logistic", ("population", "background_weights", 0), 5),
        ("logistic", ("population", "features", 0, "edges", 0), 100),
        ("logistic", ("population", "probabilities", 1, "shares", 0), -1),
    ],
)
def test_parts_that_contradict_each_other_are_refused(form, path, value):
    assert refusal(with_value(file_of(form), path, value)).code == "invalid_model"


def test_training_rows_cannot_pass_as_a_type_that_carries_none():
    disguised = with_value(file_of("knn"), ("classifier",), {"type": "lda"})
    assert "one of 'lda'" in refusal(with_value(disguised, ("recipe", "classifier"), {"type": "lda"})).detail


@pytest.mark.parametrize("limit", [{"max_classes": 2}, {"max_columns": 1}, {"max_levels": 2}, {"max_terms": 2}])
def test_this_installations_limits_hold(limit):
    assert next(iter(limit)) in refusal(file_of("lda"), TooLargeError, Limits(**limit)).detail


@pytest.mark.parametrize("compression", [ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA])
def test_a_member_larger_than_it_claims_is_never_unpacked_whole(compression):
    file = bytearray(with_members(file_of("qda"), {"more.npy": bytes(30_000_000)}, compression))
    stated_size = file.rindex(b"PK\x01\x02") + 24
    file[stated_size : stated_size + 4] = (100).to_bytes(4, "little")
    tracemalloc.start()
    refusal(bytes(file), UnreadableError)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000
