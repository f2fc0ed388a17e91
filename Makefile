PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# An editable install holds a copy of the migrations, so a change to them means a new install.
SOURCES := pyproject.toml constraints.txt $(wildcard migrations/*.py migrations/versions/*.py)

.PHONY: demo test verify lint format openapi sdk sdk-python sdk-typescript benchmark

demo: .venv/installed
	$(BIN)/markerlab demo --data-dir markerlab-data

test: .venv/installed-test
	$(BIN)/pytest

verify: .venv/installed-test
	$(BIN)/pytest -m slow --capture=no

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-test
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

openapi: .venv/installed
	$(BIN)/python -m markerlab.cli.openapi openapi

sdk: sdk-python sdk-typescript

sdk-python: .venv/generator
	.venv/generator/bin/openapi-python-client generate --path openapi/markerlab.json \
		--config sdk/python.yml --meta setup --output-path sdk/python --overwrite --fail-on-warning

sdk-typescript:
	cd sdk/typescript && npm install --no-package-lock --no-audit --no-fund && npm run build

BENCHMARKS ?= pso ibcga searches jcd panel shuffles rules enrichment ingestion python latency bad_bodies forecasts scale sweep
benchmark: .venv/installed-test .venv/installed-benchmark
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

# Apart, because it pins older versions of two of our dependencies.
.venv/generator: | $(BIN)/pip
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet openapi-python-client==0.29.1 || (rm -r $@; exit 1)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-%: $(SOURCES) | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@ .venv/installed
