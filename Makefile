# Each target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
# What to install: this checkout, or a wheel built from it.
PACKAGE ?= .
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet
SOURCES = meson.build pyproject.toml $(shell find csrc src -type f -not -name '*.pyc')

export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint bench gate

demo: $(VENV)/.with-demo
	$(BIN)/python examples/demo.py

test: $(VENV)/.with-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(shell find src -name '*.pyx' -o -name '*.pxi')
	$(BIN)/mypy

# These two variables make OpenBLAS, and so the peers, slower.
bench: $(VENV)/.with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m pytest bench --benchmark-quiet $(ARGS)

gate: $(VENV)/.with-test
	$(BIN)/python bench/gate $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/.with-%
$(VENV)/.with-%: $(SOURCES) | $(BIN)/python
	$(PIP) '$(PACKAGE)[$*]'
	touch $@
