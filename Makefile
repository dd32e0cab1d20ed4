PYTHON ?= python3
TORCH ?= torch==2.13.0

BIN := .venv/bin
# The install is editable, so only these files can make it stale.
BUILD_INPUTS := pyproject.toml setup.py setup.cfg requirements.txt package.xml CMakeLists.txt \
	$(wildcard msg srv config launch msg/* srv/* config/* launch/*.py scripts/*)

export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: demo test lint install accuracy demo-data

demo: .venv/.runtime
	$(BIN)/smtl demo

test: lint
	ROS_PYTHON_CHECK_FIELDS=1 $(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.extras

# Reads the real data sets from the folder that SMTL_DATA names.
accuracy: install
	$(BIN)/python -m tools.accuracy

demo-data: install
	$(BIN)/python -m tools.demo_data

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.extras: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet '$(TORCH)' --editable '.[train,benchmark,dev]'
	touch .venv/.runtime $@
