PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock

.PHONY: run test pytest lint mutants docs snapshots screenshots bench real-model cluster lock

run: .venv/run
	$(BIN)/workbench demo

# mypy uses one core, so the tests start beside it.
test: .venv/dev
	$(MAKE) --no-print-directory --jobs 2 lint pytest

pytest: .venv/dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

mutants: .venv/dev
	$(BIN)/python -m tests.mutants

docs: .venv/dev
	$(BIN)/python docs/tables.py
	$(BIN)/python docs/examples.py

snapshots: .venv/dev
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest -q tests/screen/test_snapshots.py

screenshots: .venv/dev
	$(BIN)/python docs/screenshot.py

bench: .venv/dev .venv-peers/ready
	$(BIN)/python -m benchmarks

real-model: .venv/dev
	$(BIN)/python tests/real/run.py

cluster: .venv/dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-dask
	$(BIN)/uv pip install --quiet --python .venv-dask/bin/python 'dask[distributed]'
	$(BIN)/pytest -q tests/docs/cluster_recipe.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv-peers/ready: benchmarks/peers/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv-peers/bin/python --requirement $<
	touch $@

.venv/run: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/run
