PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint lock

run: .venv/.requirements
	$(BIN)/oddsmith serve --example --port $(PORT)

test: lint
	$(BIN)/pytest

lint: .venv/.requirements-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. The files hold versions only, so they install from any index.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras \
		-c requirements.lock -o requirements-dev.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: %.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $<
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@
