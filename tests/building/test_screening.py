import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oddsmith.errors import InvalidError
from oddsmith.limits import Limits
from oddsmith.training.building.screened import ScreeningSpec
from oddsmith.training.building.screening import screen
from oddsmith.training.building.sensitive import sensitive_subject
from tests.building.tables import draw, raw_export
from tests.scoring.training import table


def screened(columns, **spec):
    return screen(table(**columns), ScreeningSpec(target="bad", **spec), Limits())


def flags(found):
    return {column.name: column.flags for column in found.columns if column.flags}


def test_a_raw_export_is_ranked_and_flagged():
    export = raw_export()
    export["n0"][::10] = -8
    found = screened(export)
    leak, first, twin = found.columns[:3]
    assert (leak.name, {first.name, twin.name}) == ("recoveries", {"score", "score_again"})
    assert {it.name: it.similar_to for it in found.columns if it.similar_to}[twin.name] == [first.name]
    assert flags(found) == {
        "recoveries": ["possible_leak"],
        "n0": ["suspected_codes"],
        "gender": ["sensitive"],
        "loan_id": ["identifier"],
    }
    assert all(sum(each["rows"] for each in it.bins) == found.rows for it in found.columns[:-1])
    assert found.warnings == []
    assert "points" not in first.bins[0]


def test_the_figures_are_those_of_the_weighted_bins():
    random = np.random.default_rng(0)
    grade, weights = random.integers(0, 3, 2000), random.integers(1, 5, 2000)
    bad = draw(random, grade - 2.0)
    (column,) = screened(
        {"grade": np.array(list("ABC"))[grade], "w": weights, "bad": bad * 1}, weight_column="w"
    ).columns
    goods, bads = (np.bincount(grade, weights * it) / (weights @ it) for it in (~bad, bad))
    assert column.information_value == pytest.approx((goods - bads) @ np.log(goods / bads))
    assert column.auc == pytest.approx(roc_auc_score(bad, grade, sample_weight=weights))


def test_columns_that_change_over_time_are_unstable_and_a_changing_bad_rate_is_not():
    random, rows = np.random.default_rng(1), 6000
    day = np.arange(rows) * 366 // rows
    steady, reverses, shifts = random.normal(size=(3, rows))
    columns = {
        "opened": (np.datetime64("2024-01-01") + day).astype(str),
        "steady": steady,
        "reverses": reverses,
        "shifts": shifts + 2 * (day > 334),
        "new": np.where(day < 250, np.nan, random.random(rows)),
        "bad": draw(random, -2.5 + day / 200 + steady + np.where(day < 182, 0.6, -0.6) * reverses) * 1,
    }
    found = screened(columns | {"closed": columns["opened"]}, date_column="opened")
    assert ["'closed'" in it.message for it in found.warnings] == [True]
    assert flags(found) == {name: ["unstable"] for name in ("reverses", "shifts", "new")}
    assert [it.period for it in found.periods] == [f"2024-{month:02}" for month in range(1, 13)]
    assert sum(it.positives for it in found.periods) == found.positives == columns["bad"].sum()


@pytest.mark.parametrize("weight_of_the_good", [0.1, 10])
def test_weights_by_outcome_neither_fake_a_change_nor_hide_one(weight_of_the_good):
    random, rows = np.random.default_rng(2), 2500
    day, reverses = np.arange(rows) * 730 // rows, random.normal(size=rows)
    bad = draw(random, -1 + np.where(day < 365, 0.6, -0.6) * reverses)
    columns = {f"n{index}": random.normal(size=rows) for index in range(10)} | {
        "opened": (np.datetime64("2024-01-01") + day).astype(str),
        "reverses": reverses,
        "w": np.where(bad, 1, weight_of_the_good),
        "bad": bad * 1,
    }
    assert flags(screened(columns, date_column="opened", weight_column="w")) == {"reverses": ["unstable"]}


@pytest.mark.parametrize(
    ("classes", "spec", "message"),
    [(3, {}, "two classes"), (2, {"date_column": "x"}, "does not hold dates"), (2, {"period": "year"}, "date_column")],
)
def test_what_cannot_be_screened_is_refused(classes, spec, message):
    with pytest.raises(InvalidError, match=message):
        screened({"x": np.arange(60) / 7, "z": np.arange(60) % 7, "bad": np.arange(60) % classes}, **spec)


def test_sensitive_names():
    sensitive = ["SEX", "applicantGender", "derived_race", "MaritalStatus", "personal_status_and_sex", "RELIGION2"]
    innocent = ["age", "grace_days", "Sussex", "black_list", "single_family", "trace", "foreign_currency"]
    sensitive += ["Geschlecht", "SEXO", "EstadoCivil", "nationalité", "Staatsangehörigkeit", "PŁEĆ", "Пол", "Giới tính"]
    sensitive += ["Семейное_положение", "客户性别", "성별", "Φύλο", "الجنسية", "लिंग", "KYCGender"]
    innocent += ["genre", "steigender_umsatz", "Полис", "пол года", "статья", "estado", "national_id", "收入", "razon"]
    assert [name for name in sensitive + innocent if sensitive_subject(name)] == sensitive
