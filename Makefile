PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers
INSTALL := install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo test test-slow lint benchmark accuracy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip $(INSTALL) --editable '.[dev]'
	touch $@

.venv/extras: .venv/installed
	$(BIN)/pip $(INSTALL) --editable '.[postgres,ray,s3]'
	touch $@

# aeon caps NumPy and Numba, so it has an environment of its own.
$(PEERS)/installed: constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip $(INSTALL) aeon torch
	touch $@

demo: install
	$(BIN)/spanfuse compare experiment=demo --out runs/demo

test: install
	$(BIN)/pytest --quiet --numprocesses auto

test-slow: .venv/extras
	$(BIN)/pytest --quiet -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install $(PEERS)/installed
	$(BIN)/python benchmarks/speed.py $(PEERS)/bin/python

accuracy: install $(PEERS)/installed
	$(BIN)/python benchmarks/accuracy.py $(PEERS)/bin/python
