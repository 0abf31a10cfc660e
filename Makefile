PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark
.PRECIOUS: $(VENV)/.has-%

demo: $(VENV)/.has-package
	$(BIN)/topicsmith demo

test: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto
	@$(BIN)/python tests/browser.py

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make benchmark DATA=folder [MALLET=prefix]; see docs/benchmarks.md.
benchmark: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks --data "$(DATA)" $(if $(MALLET),--mallet "$(MALLET)")

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
