PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install

.PHONY: demo test lint wheel benchmark
.PRECIOUS: $(VENV)/.has-%

demo: $(VENV)/.has-package
	$(BIN)/topicsmith demo

test: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto
	@$(BIN)/python tests/browser.py

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

wheel: $(BIN)/uv
	.ci/check-wheel $(abspath $(BIN)/uv) $(abspath $(BIN)/python)

# make benchmark DATA=folder [MALLET=prefix]; see docs/benchmarks.md.
benchmark: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks --data "$(DATA)" $(if $(MALLET),--mallet "$(MALLET)")

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.has-package: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable ".[$*]"
	touch $@
