import pytest

from app.web import formats


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (formats.number, 1234567.8, "1,234,568"),
        (formats.number, -0.000003033, "−3.033e−06"),
        (formats.number, None, "–"),
        (formats.fixed, -0.0001, "0.000"),
        (formats.percent, 0.0001, "< 0.1%"),
        (formats.percent, 0.9999, "> 99.9%"),
        (formats.percent, 1, "100.0%"),
        (formats.ratio, 1.000003033, "1.00000303"),
        (formats.ratio, 0.52373, "0.5237"),
        (formats.p_value, 4e-135, "< 0.0001"),
        (formats.prose, "Set `<b>` & go", "Set <code>&lt;b&gt;</code> &amp; go"),
        (
            formats.prose,
            'Set `positive_class`, or `missing: "drop"`',
            "Set “Bad outcome”, or “Missing values” set to “Leave out incomplete rows”",
        ),
        (formats.prose, "Use `types=<b>:date`", "Use &#39;&lt;b&gt;&#39; as “Date” under “Column types”"),
        (formats.duration, 125.7, "2:05"),
    ],
)
def test_how_a_value_is_written(write, value, text):
    assert write(value) == text


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It is `monotone`, which `knn` cannot promise.", "It is given a direction, which “"),
        ("The `error` column says why.", "The &#39;error&#39; column says why."),
        ("Choose them with `missing`.", "Choose them with the test “is missing”."),
        ("From a date, `derive` a number.", "From a date, derive a number."),
        ("If it is a title, give `header_row`.", "If it is a title, set “Header row”."),
        ("Row 0, column y: no.", "Row 1, column y: no."),
        ("It is numeric, but in row 9 it is not.", "It is numeric, but in row 10 it is not."),
        ("Row 3 of sheet A has none.", "Row 3 of sheet A has none."),
    ],
)
def test_a_message_is_put_in_the_pages_voice(message, shown):
    assert formats.prose(message).startswith(shown)
