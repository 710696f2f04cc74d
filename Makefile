PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/spanfuse compare experiment=demo --out runs/demo

test: install
	$(BIN)/pytest --quiet --numprocesses auto

test-slow: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,ray,postgres,s3]'
	$(BIN)/pytest --quiet -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
