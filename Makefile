PYTHON ?= python3
PORT ?= 8000
ROUNDS ?= 100
SEED ?= 0
BIN := .venv/bin

.PHONY: run test test-cluster test-mlserver faults bench lint openapi lock

run: .venv/.requirements
	$(BIN)/oddsmith serve --example --port $(PORT)

test: lint
	$(BIN)/pytest

# Needs PostgreSQL and Redis installed. The tests start their own, on loopback.
test-cluster: .venv/.requirements-dev
	$(BIN)/pytest --cluster tests/routers tests/cluster tests/jobs tests/storage tests/faults/test_kills.py

# MLServer needs an older FastAPI, so it has an environment of its own, which the benchmarks share.
test-mlserver: .venv/.requirements-dev .peers/mlserver/installed.lock
	$(BIN)/pytest tests/routers/test_inference_clients.py -k mlserver

.peers/%/installed.lock: benchmarks/peers/%.lock
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

faults: .venv/.requirements-dev
	$(BIN)/pytest --capture=no tests/faults/test_kills.py --rounds $(ROUNDS) --fault-seed $(SEED)

# Needs wrk. Name measurements to run only those: make bench ONLY="one-row svm"
bench: .venv/.requirements-dev
	$(BIN)/python -m benchmarks $(ONLY)

openapi: .venv/.requirements-dev
	$(BIN)/python -c 'import json, app.main; print(json.dumps(app.main.create_app().openapi(), indent=1))' > docs/openapi.json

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
