PYTHON ?= python3
PORT ?= 8000
ROUNDS ?= 100
SEED ?= 0
# More processes than two cores, since many tests spend their time waiting.
PROCESSES ?= 3
# Further options for pytest: make test TESTS="-k scorecard"
TESTS ?=
# The path of uv, to install with it in place of pip.
UV ?=
BIN := .venv/bin
IN_PARALLEL := --numprocesses $(PROCESSES) --dist loadfile --no-loadscope-reorder

install = $(if $(UV),$(UV) pip install --python $(1)/bin/python,$(1)/bin/python -m pip install --disable-pip-version-check) --quiet
export PATH := $(PATH):$(CURDIR)/.peers/seaweedfs/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test pytest test-thorough test-cluster test-slow test-image test-lowest test-mlserver test-spark test-environments
.PHONY: faults bench lint openapi lock

run: .venv/.requirements
	$(BIN)/oddsmith serve --example --port $(PORT)

# The first tier: it needs no other server and no browser.
test: lint pytest

pytest: .venv/.requirements-dev
	$(BIN)/pytest $(IN_PARALLEL) -m "not (external or sweep or slow)" $(TESTS)

# The second tier: fuzzing, and tests that start the servers and browsers that .ci/run installs, on loopback.
test-thorough: test-environments
	$(BIN)/pytest $(IN_PARALLEL) --cluster -m "(external or sweep) and not slow" $(TESTS)

# The part of it that runs on PostgreSQL, Redis and S3.
test-cluster: .venv/.requirements-dev
	$(BIN)/pytest $(IN_PARALLEL) --cluster -m cluster $(TESTS)

# Needs a JDK, besides what .ci/run installs.
test-slow: test-environments .peers/generator/installed.lock
	$(BIN)/pytest $(IN_PARALLEL) --cluster --slow -m slow $(TESTS)

# Needs root, buildah and debootstrap.
test-image: .venv/.requirements-dev
	$(BIN)/pytest --slow tests/packaging/test_image.py

# The tests, with every dependency at exactly the lowest version that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear .peers/lowest
	$(PYTHON) tests/packaging/lowest.py > .peers/lowest/requirements.txt
	$(call install,.peers/lowest) --requirement .peers/lowest/requirements.txt --editable ".[dev]"
	.peers/lowest/bin/pytest $(IN_PARALLEL) -m "not external and not slow" $(TESTS)

test-mlserver: test-environments
	$(BIN)/pytest tests/routers/test_inference_clients.py -k mlserver

# Needs a JDK. Spark is large, so it has an environment of its own.
test-spark:
	$(PYTHON) -m venv .peers/spark
	$(call install,.peers/spark) --requirement requirements-dev.lock --requirement tests/spark/requirements.lock --editable .
	.peers/spark/bin/pytest tests/spark $(TESTS)

# MLServer needs an older FastAPI, so it has an environment of its own, which the benchmarks share.
test-environments: .venv/.requirements-dev .peers/mlserver/installed.lock

.peers/%/installed.lock: benchmarks/peers/%.lock
	$(PYTHON) -m venv --clear $(@D)
	$(call install,$(@D)) --requirement $<
	cp $< $@

# On SQLite. To add PostgreSQL and Redis: make faults TESTS=--cluster
faults: .venv/.requirements-dev
	$(BIN)/pytest --capture=no tests/faults/test_kills.py tests/faults/test_log_kills.py --rounds $(ROUNDS) --fault-seed $(SEED) $(TESTS)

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
	$(call install,.venv) --requirement $<
	$(call install,.venv) --no-deps --editable .
	touch $@
