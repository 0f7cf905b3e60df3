"""Tables and models made in this process, by the path that an upload and a training take."""

from pathlib import Path

from benchmarks.data import DEFAULT_CSV
from benchmarks.stage import Stage
from oddsmith.evaluation.resampling import Candidate
from oddsmith.limits import Limits
from oddsmith.scoring.recipe import Recipe
from oddsmith.tabular.ingest import ingest
from oddsmith.tabular.options import ReadOptions
from oddsmith.tabular.table import Table
from oddsmith.training import training


def table_of(stage: Stage, source: Path) -> Table:
    stored = stage.folder / f"{source.stem}.table"
    return Table.open(stored, ingest(source, stored, ReadOptions(), Limits()).columns)


def trained(stage: Stage, kind: str, source: Path = DEFAULT_CSV) -> Candidate:
    recipe = Recipe.model_validate({"target": "default", "classifier": {"type": kind}})
    model, cases, _ = training.train(table_of(stage, source), recipe, Limits())
    return Candidate(model, cases)
