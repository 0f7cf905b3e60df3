"""A classifier's JSON summary as typed tables, which the terminal and the pages both render.

Each part of a summary that reads well as a table has one entry in `_LAYOUTS`. Its single values are `facts`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

Summary = Mapping[str, Any]
Cell = str | int | float | None
Kind = Literal["text", "count", "number", "share", "ratio", "p_value"]
Topic = Literal["coefficients", "card", "effects", "details"]

_BY_CLASS: dict[str, tuple[str, Kind]] = {
    "priors": ("Prior", "number"),
    "class_rows": ("Rows", "count"),
    "bandwidths": ("Bandwidth", "number"),
    "components": ("Components", "count"),
    "support_vectors": ("Support vectors", "count"),
}
_FACT_TITLES = {"aic": "AIC", "k": "Neighbours", "margin": "Margin, on the encoded scale"}
_SHOWN_IN_TABLES = ("note", "reference_class")
_WHY_LEFT_OUT = {
    "no_information": "its bins differ no more than chance would",
    "redundant": "its bins repeat other features'",
    "wrong_sign": "other features already tell what it does",
}


class Column(NamedTuple):
    """`kind` says how to write the cells. A `text` cell may be a feature's value, and so a number."""

    heading: str
    kind: Kind = "number"


class SummaryTable(NamedTuple):
    """Rows of cells, None where there is no value. `topic` lets a page skip what it draws in its own way."""

    topic: Topic
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str | None = None


def facts(summary: Summary) -> dict[str, str | int | float]:
    """Return the summary's single values, by title."""
    return {
        _FACT_TITLES.get(name, name.replace("_", " ").capitalize()): value
        for name, value in summary.items()
        if isinstance(value, str | int | float) and name not in _SHOWN_IN_TABLES
    }


def tables(summary: Summary) -> list[SummaryTable]:
    """Return the summary's tables, in reading order. None is empty, and none has an empty column."""
    laid_out = (table for part, layout in _LAYOUTS.items() if summary.get(part) for table in layout(summary))
    return [_without_empty_columns(table) for table in (*_by_class(summary), *laid_out) if table.rows]


def _without_empty_columns(table: SummaryTable) -> SummaryTable:
    filled = [index for index in range(len(table.columns)) if any(row[index] is not None for row in table.rows)]
    rows = [[row[index] for index in filled] for row in table.rows]
    return table._replace(columns=[table.columns[index] for index in filled], rows=rows)


def _of_records(topic: Topic, title: str, records: Iterable[Summary], **columns: Column) -> SummaryTable:
    return SummaryTable(topic, title, list(columns.values()), [[it.get(key) for key in columns] for it in records])


def _by_term(title: str, columns: Mapping[str, Mapping[str, Cell]]) -> SummaryTable:
    terms = next(iter(columns.values()), {})
    rows = [[term, *(column[term] for column in columns.values())] for term in terms]
    return SummaryTable("details", title, [Column("Term", "text"), *map(Column, columns)], rows)


def _by_class(summary: Summary) -> Iterator[SummaryTable]:
    if parts := [name for name in _BY_CLASS if name in summary]:
        columns = [Column("Class", "text"), *(Column(*_BY_CLASS[part]) for part in parts)]
        rows = [[name, *(summary[part][name] for part in parts)] for name in summary[parts[0]]]
        yield SummaryTable("details", "By class", columns, rows)


def _coefficient_table(summary: Summary, name: str, records: Iterable[Summary]) -> SummaryTable:
    against = f" against {summary['reference_class']}" if "reference_class" in summary else ""
    return _of_records(
        "coefficients",
        f"Log-odds of {name}{against}",
        records,
        term=Column("Term", "text"),
        estimate=Column("Estimate"),
        std_error=Column("Std. error"),
        z=Column("z"),
        p_value=Column("p-value", "p_value"),
        low=Column("95% from"),
        high=Column("95% to"),
        odds_ratio=Column("Odds ratio", "ratio"),
        low_ratio=Column("Ratio from", "ratio"),
        high_ratio=Column("Ratio to", "ratio"),
    )._replace(note=summary.get("note"))


def _coefficients(summary: Summary) -> Iterator[SummaryTable]:
    by_class: dict[str, list[Summary]] = {}
    for record in summary["coefficients"]:
        bounds = *(record["interval"] or ()), *(record["odds_ratio_interval"] or ())
        named = dict(zip(("low", "high", "low_ratio", "high_ratio"), bounds, strict=False))
        by_class.setdefault(record["class"], []).append({**record, **named})
    return (_coefficient_table(summary, name, records) for name, records in by_class.items())


def _log_odds(summary: Summary) -> Iterator[SummaryTable]:
    for name, estimates in summary["log_odds"].items():
        records = ({"term": term, "estimate": it, "odds_ratio": _odds_ratio(it)} for term, it in estimates.items())
        yield _coefficient_table(summary, name, records)


def _odds_ratio(estimate: float | None) -> float | None:
    return None if estimate is None or estimate > 700 else math.exp(estimate)


def _characteristics(summary: Summary) -> Iterator[SummaryTable]:
    for it in summary["characteristics"]:
        yield _of_records(
            "card",
            f"{it['feature']}: information value {it['information_value']:.3f}",
            it["bins"],
            label=Column("Bin", "text"),
            rows=Column("Rows", "count"),
            positives=Column("Positives", "count"),
            positive_rate=Column("Bad rate", "share"),
            weight_of_evidence=Column("Weight of evidence"),
            points=Column("Points", "count"),
        )


def _left_out(summary: Summary) -> Iterator[SummaryTable]:
    yield _of_records(
        "card",
        "Left off the card",
        ({**it, "reason": _WHY_LEFT_OUT[it["reason"]]} for it in summary["left_out"]),
        feature=Column("Feature", "text"),
        reason=Column("Why", "text"),
        information_value=Column("Information value"),
    )


def _effects(summary: Summary) -> Iterator[SummaryTable]:
    def extremes(effect: Summary) -> Summary:
        points = sorted([*effect["points"], *effect["special"]], key=lambda point: point["log_odds"])
        ends = zip(("lowest", "highest"), points[:1] + points[-1:], strict=False)
        return {**effect, **{f"{end}_{key}": value for end, point in ends for key, value in point.items()}}

    yield _of_records(
        "effects",
        "Each feature's effect on the log-odds",
        map(extremes, summary["effects"]),
        feature=Column("Feature", "text"),
        lowest_value=Column("Lowest at", "text"),
        highest_value=Column("Highest at", "text"),
        lowest_log_odds=Column("Lowest"),
        highest_log_odds=Column("Highest"),
        missing=Column("If missing"),
        importance=Column("Importance"),
    )


def _pairs(summary: Summary) -> Iterator[SummaryTable]:
    columns = [Column("Feature", "text"), Column("With", "text"), Column("Importance")]
    rows = [[*it["features"], it["importance"]] for it in summary["pairs"]]
    yield SummaryTable("details", "Pairs of features", columns, rows)


def _importances(summary: Summary) -> Iterator[SummaryTable]:
    feature, share = Column("Feature", "text"), Column("Share of the gain", "share")
    yield _of_records("details", "Importance in the trees", summary["importances"], feature=feature, importance=share)


def _means(summary: Summary) -> Iterator[SummaryTable]:
    yield _by_term("Class means", summary["means"])


def _discriminants(summary: Summary) -> Iterator[SummaryTable]:
    directions = {
        f"Direction {number} ({it['proportion_of_trace']:.1%} of the separation)": it["coefficients"]
        for number, it in enumerate(summary["discriminants"], 1)
    }
    yield _by_term("Discriminant directions", directions)


def _mixtures(summary: Summary) -> Iterator[SummaryTable]:
    components = {
        f"{name}, component {number} (weight {component['weight']:.1%})": component["mean"]
        for name, mixture in summary["mixtures"].items()
        for number, component in enumerate(mixture, 1)
    }
    yield _by_term("Component means", components)


def _weights(summary: Summary) -> Iterator[SummaryTable]:
    yield _by_term("Weights of the score", {"Weight": summary["weights"]})


def _machines(summary: Summary) -> Iterator[SummaryTable]:
    linear = (it for it in summary["machines"] if "weights" in it)
    planes = {f"{it['class']} against {it['against'] or 'the rest'}": it["weights"] for it in linear}
    yield _by_term("Weights of the score", planes)


_LAYOUTS: dict[str, Callable[[Summary], Iterator[SummaryTable]]] = {
    "coefficients": _coefficients,
    "log_odds": _log_odds,
    "characteristics": _characteristics,
    "left_out": _left_out,
    "effects": _effects,
    "pairs": _pairs,
    "importances": _importances,
    "means": _means,
    "discriminants": _discriminants,
    "mixtures": _mixtures,
    "weights": _weights,
    "machines": _machines,
}
