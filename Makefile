# MultiNEAT has wheels up to Python 3.12, so those come first.
PYTHON ?= $(firstword $(foreach name,python3.12 python3.11,$(shell $(name) -c '' 2>/dev/null && echo $(name))) python3)
BIN := .venv/bin
UV := $(BIN)/uv
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo test lint install pins

demo: install
	$(BIN)/growbox demo

test: install
	$(BIN)/pytest -n 3 --dist worksteal

lint: install
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q src
	touch $@

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(shell grep '^uv==' requirements.txt)

pins: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra cluster --group dev pyproject.toml --output-file requirements.txt
