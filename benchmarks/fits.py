"""Tables and models made in this process, by the path that an upload and a training take."""

from pathlib import Path

from app.evaluation.resampling import Candidate
from app.limits import Limits
from app.modelling.recipe import Recipe
from app.modelling.training import fitting
from app.tabular.ingest import ingest
from app.tabular.options import ReadOptions
from app.tabular.table import Table
from benchmarks.data import DEFAULT_CSV
from benchmarks.stage import Stage


def table_of(stage: Stage, source: Path) -> Table:
    stored = stage.folder / f"{source.stem}.table"
    return Table.open(stored, ingest(source, stored, ReadOptions(), Limits()).columns)


def trained(stage: Stage, kind: str, source: Path = DEFAULT_CSV) -> Candidate:
    recipe = Recipe.model_validate({"target": "default", "classifier": {"type": kind}})
    model, cases, _ = fitting.train(table_of(stage, source), recipe, Limits())
    return Candidate(model, cases)
