PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt

.PHONY: run test test-slow lint docs pin

run: .venv/.runtime  ## Rewrite a sample thinking block
	@$(BIN)/pith rewrite layers/core/pith/sample.txt

test: .venv/.dev  ## The quick tests that need no outside program
	$(BIN)/pytest -q -n auto

test-slow: .venv/.dev  ## The other tests that need no outside program
	$(BIN)/pytest -q -n auto -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	@for app in functions/*/app.py; do $(BIN)/mypy --no-error-summary $$app || exit 1; done

docs: .venv/.dev  ## Write docs/cli.md and docs/openapi.json from the code
	$(BIN)/python scripts/generate_docs.py

pin: .venv/.dev  ## Compile requirements.txt from pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pith needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.runtime

include deploy.mk
