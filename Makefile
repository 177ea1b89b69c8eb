PYTHON ?= python3
VENV ?= .venv
MLFLOW_VENV ?= .venv-mlflow
# The newest libraries need a newer Python than the oldest that basefit runs on.
NEWEST_PYTHON ?= $(shell for p in python3.13 python3.12 $(PYTHON); do $$p -c '' 2>/dev/null && echo $$p && break; done)
# The tests that test-lowest and test-newest run.
TESTS ?= tests
BIN := $(abspath $(VENV))/bin
PIP := -m pip install --quiet --disable-pip-version-check
INSTALL := "$(BIN)/python" $(PIP) --constraint constraints.txt

# Without cached bytecode, each of the tests' processes would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart test test-all test-lowest test-newest test-export test-mlflow test-postgres test-slurm

quickstart: $(VENV)/.installed
	"$(BIN)/basefit" run -m dataset=breast_cancer model=dummy,linear,tree,lightgbm
	"$(BIN)/basefit" compare latest
	"$(BIN)/basefit" test latest
	@echo "To use basefit in this shell: source $(VENV)/bin/activate"

test: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/pytest" --numprocesses auto --quiet -m "not slow"

test-all: test
	"$(BIN)/pytest" --numprocesses auto --quiet -m slow

test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python tests/lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python $(PIP) --constraint .venv-lowest/constraints.txt --editable '.[test]'
	.venv-lowest/bin/pytest --numprocesses auto --quiet $(TESTS)

test-newest:
	$(NEWEST_PYTHON) -m venv .venv-newest
	.venv-newest/bin/python $(PIP) --upgrade --upgrade-strategy eager --editable '.[test]'
	.venv-newest/bin/pytest --numprocesses auto --quiet $(TESTS)

test-export: $(VENV)/.installed-dev
	"$(BIN)/python" tests/handover/fresh_environment.py

test-mlflow: $(VENV)/.installed-dev $(MLFLOW_VENV)/.installed
	MLFLOW_SERVER="$(abspath $(MLFLOW_VENV))/bin/mlflow" "$(BIN)/pytest" --quiet tests/tracking

test-postgres: $(VENV)/.installed-dev
	PATH="$(BIN):$$PATH" bash tests/postgres/run.sh

test-slurm: $(VENV)/.installed-dev
	PATH="$(BIN):$$PATH" bash tests/slurm/run.sh

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; v = sys.version_info[:2]; sys.exit(0 if (3, 11) <= v <= (3, 13) else \
	"basefit needs Python 3.11 to 3.13, and this is %d.%d. Name another: make quickstart PYTHON=python3.12" % v)'
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.installed: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable '.[dev]'
	@touch $@

# The full mlflow caps pyarrow, so the server has an environment of its own, at the client's version.
$(MLFLOW_VENV)/.installed: constraints.txt | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m venv "$(MLFLOW_VENV)"
	"$(MLFLOW_VENV)/bin/python" $(PIP) "$$(sed -n 's/^mlflow-skinny==/mlflow==/p' constraints.txt)"
	@touch $@
