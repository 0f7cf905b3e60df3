"""Prints the project's dependencies, each pinned to the lowest version that it allows. Used by `make test-lowest`."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for requirement in (*project["dependencies"], *project["optional-dependencies"]["cluster"]):
        name, lowest = requirement.partition(",<")[0].split(">=")
        print(f"{name}=={lowest}")
