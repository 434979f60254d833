PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test pytest lint

install: .venv/installed

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/mvtrack track examples/plaza --weights weights/rendered.safetensors -o out/demo
	$(BIN)/mvtrack evaluate examples/plaza/gt out/demo

test: install
	$(MAKE) pytest

# Most tests use one core, so processes of one thread each finish sooner than one process of many.
pytest:
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
