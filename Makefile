PYTHON ?= python$(shell cat .python-version)
SEEDS ?= 3
BIN := .venv/bin
# Passed through the environment, so that a path may hold spaces or quotes.
export DATA PRESET
RECIPE = $${DATA:+--data "$$DATA"} $${PRESET:+--preset "$$PRESET"}

.PHONY: install demo test lint bench reproduce-table1 reproduce-table2 reproduce-table3

install: .venv/.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/.installed
	$(BIN)/rgbt demo

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two processes of one thread each. Files keep their order, so that the slow ones do not all come last.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Times the last trained run, training the demo first if there is none.
bench: .venv/.installed
	test -f workspace/latest.json || $(BIN)/rgbt demo
	$(BIN)/rgbt bench --baseline $(ARGS)

reproduce-table1 reproduce-table2 reproduce-table3: reproduce-%: .venv/.installed
	$(BIN)/rgbt reproduce $* --seeds $(SEEDS) $(RECIPE) $(ARGS)
