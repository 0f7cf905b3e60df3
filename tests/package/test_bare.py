"""Scoring needs only our wheel, NumPy and pydantic."""

import json
import subprocess
import sys
import zipfile
from importlib.metadata import distribution

import pytest
from hatchling.builders.wheel import WheelBuilder

import oddsmith
from oddsmith.classifiers.catalogue import describe
from oddsmith.scoring.model_file import archive
from tests.harness import ROOT
from tests.scoring.training import messy_loans, train

# NumPy, pydantic, and what pydantic needs.
INSTALLED = ["numpy", "pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"]
ROWS = [
    {"income": "$31,000", "age": 33, "delays": 1, "town": "oslo", "branch": 2, "applied": "2024-01-31"},
    {"income": None, "age": 19, "delays": 12, "town": "NA", "branch": 1, "applied": None},
]
POLICY = {
    "rules": [{"name": "RISK", "when": "model.probability > 0.3 OR applied < DATE '2020-01-01'", "decision": "refer"}],
    "columns": {"applied": "date"},
}
PROGRAM = """
import json, pathlib, pickle, sys
sys.path.append("site")
import oddsmith
models = {path.stem: pickle.loads(pickle.dumps(oddsmith.load(path))) for path in pathlib.Path().glob("*.oddsmith")}
rows = json.loads(sys.argv[1])
print(json.dumps({name: model.answers(rows) for name, model in models.items()}))
models["knn"].predict(rows * 5000)  # Enough to be spread over the cores.
"""


def test_every_type_scores_beside_a_users_own_app(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    for name in INSTALLED:
        package = distribution(name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (tmp_path / "site" / top).symlink_to(package.locate_file(top))
    (tmp_path / "app.py").write_text("raise SystemExit('a project of its own')")
    expected = {}
    for kind in (info.type for info in describe()):
        model = train(messy_loans(250), kind, derive={"pace": "income / age"}, exclude=["town"], policy=POLICY).model
        (tmp_path / f"{kind}.oddsmith").write_bytes(archive.dump(model))
        expected[kind] = oddsmith.Model(archive.dump(model)).answers(ROWS)
    # With no site packages, and no path from the environment.
    run = subprocess.run(
        [sys.executable, "-S", "-E", "-c", PROGRAM, json.dumps(ROWS)], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout, parse_float=lambda text: pytest.approx(float(text), abs=1e-12)) == expected
