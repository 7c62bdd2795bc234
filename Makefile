PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark

demo: $(VENV)/installed-demo  ## Evolve a Pendulum controller
	$(BIN)/evolve run Pendulum-v1

test: $(VENV)/installed-test
	$(BIN)/pytest

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: $(VENV)/installed-demo .peers/installed  ## Run beside evosax and neat-python
	$(BIN)/python experiments/throughput.py --peers .peers/bin/python

EXTRAS_demo :=
EXTRAS_test := [test]
EXTRAS_lint := [lint]

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(EXTRAS_$*)"
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The peers pin their own versions of Gymnasium and NumPy, so they live apart.
.peers/installed: experiments/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	@touch $@
