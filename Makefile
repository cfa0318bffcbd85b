PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Any other build of PyTorch will do: make test TORCH=torch
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: $(VENV)/.product
	$(BIN)/scolionode demo $(FILE) --out demo-output

test: $(VENV)/.development
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.development: $(VENV)/.product
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[train,dev]'
	touch $@
