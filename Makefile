PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint bench

demo: .venv/.installed
	$(BIN)/python app.py

test: .venv/.dev
	$(BIN)/pytest -m 'not slow'
	@echo 'The deselected tests are slow: `make test-all` runs them too.'

test-all: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install -e '.[demo]'
	touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/.installed
