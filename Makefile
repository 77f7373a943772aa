PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: builtin graphs gpu-check study test test-wmocc test-study lint bench

study: $(VENV)/.study
	$(BIN)/python -m study.search --space search_spaces/prior.yaml $(if $(DATA),--data "$$DATA")

test: lint
	$(MAKE) --jobs 2 test-wmocc test-study

test-wmocc: $(VENV)/.dev
	$(BIN)/python -m pytest --quiet --ignore tests/study --ignore tests/cluster

test-study: $(VENV)/.dev
	$(BIN)/python -m pytest --quiet tests/study tests/cluster

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks.speed "$$DATA"

gpu-check: $(VENV)/.dev
	$(BIN)/python -c "import sys; from wmocc.model.hardware import gpu_problem; sys.exit(gpu_problem())"
	$(BIN)/python -m pytest tests/detector/test_model.py tests/detector/test_runtime.py -k "cuda and not compiled"
	$(BIN)/python -m benchmarks.gpu $(if $(DATA),"$$DATA") --steps 1000 --ways eager auto

builtin: $(VENV)/.study
	$(BIN)/python -m wmocc.training.builtin

graphs: $(VENV)/.study
	$(BIN)/python -m wmocc.training.builtin --graphs

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.study $(VENV)/.dev $(VENV)/.peers: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$(subst .,,$(@F))]"
	touch $@
