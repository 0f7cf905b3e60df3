import pytest

from app.web.entries import as_typed, typed_list, typed_value
from oddsmith.errors import InvalidError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (".5", 0.5),
        ("0,5", 0.5),
        ("0,125", 0.125),
        (" 10 ", 10),
        ("10.", 10.0),
        ("−7", -7),
        ("7%", 0.07),
        ("1e-3", 0.001),
        ("[.1, 0,5, 10]", [0.1, 0.5, 10]),
        ("[linear, radial]", ["linear", "radial"]),
        ('{"No": 0.9}', {"No": 0.9}),
        ("balanced", "balanced"),
    ],
)
def test_a_setting_is_read_as_it_was_meant(text, value):
    assert repr(typed_value(text)) == repr(value)
    assert typed_value(as_typed(value)) == value


@pytest.mark.parametrize(
    ("text", "values"),
    [("24 36", [24, 36]), ("24, 36", [24, 36]), ("-7,-8", [-7, -8]), ("1,2,3", [1, 2, 3]), ("1,5; 2,5", [1.5, 2.5])],
)
def test_a_list_is_read_as_it_was_meant(text, values):
    assert typed_list(text) == values


@pytest.mark.parametrize("text", ["1,000", "[24,36]", "[1,000; 5,000]", "[1,000,000]"])
def test_a_comma_with_two_meanings_is_refused(text):
    with pytest.raises(InvalidError, match="may"):
        typed_value(text)
