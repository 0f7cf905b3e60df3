import polars as pl
import pytest

from oddsmith.tabular.export import spreadsheet_safe


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\tx", "\rx"])
def test_a_formula_becomes_text_in_a_cell_and_in_a_name(text, dtype):
    frame = pl.DataFrame({text: pl.Series([text, None, "a"], dtype=dtype)})
    assert spreadsheet_safe(frame).to_dict(as_series=False) == {"'" + text: ["'" + text, None, "a"]}


def test_numbers_and_plain_text_are_left_alone():
    frame = pl.DataFrame({"*": ["-1", "+2,5", "-1e-3", "a=b"], "x": [-1.5, 0, 1, 2]})
    assert spreadsheet_safe(frame).equals(frame)


def test_a_changed_name_does_not_replace_another_column():
    assert spreadsheet_safe(pl.DataFrame({"=a": [1], "'=a": [2]})).to_dicts() == [{"''=a": 1, "'=a": 2}]
