PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet
SOURCES = meson.build pyproject.toml $(shell find csrc src -type f -not -name '*.pyc')

.PHONY: test lint

test: $(VENV)/.fastgd $(VENV)/.extra-test
	$(BIN)/python -m pytest

lint: $(VENV)/.extra-test
	$(PIP) ruff cython-lint mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(shell find src -name '*.pyx' -o -name '*.pxi')
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.fastgd: $(SOURCES) | $(BIN)/python
	$(PIP) $(BUILD_FLAGS) .
	touch $@

$(VENV)/.extra-%: pyproject.toml | $(VENV)/.fastgd
	$(PIP) $(BUILD_FLAGS) '.[$*]'
	touch $@
