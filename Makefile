PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Any other build of PyTorch will do: make test TORCH=torch
TORCH ?= torch==2.13.0

.PHONY: demo test lint deployments

demo: $(VENV)/.product
	$(BIN)/scolionode demo $(FILE) --out demo-output

# One PyTorch thread in each of the two processes: more would spin waiting for one another.
test: $(VENV)/.development
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# Starts every deployment of deploy/, and sends a study through it. Not part of CI: see deploy/trial/run.
deployments: $(VENV)/.development
	PYTEST=$(BIN)/pytest deploy/trial/run $(ARGS)

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.development: $(VENV)/.product
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[train,dev]'
	touch $@
