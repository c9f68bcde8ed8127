PYTHON ?= python3
BIN := .venv/bin
# --inexact keeps what another target installed. uv itself lives in .venv, so that only Python is needed.
SYNC := $(BIN)/uv sync --frozen --inexact --quiet --python $(BIN)/python

.PHONY: run setup test check bench

run: setup
	@exec $(BIN)/heartdss serve $(ARGS)

setup: .venv/synced-product

# Without stored bytecode, every process of the tests would compile the source again.
test: export PYTHONDONTWRITEBYTECODE :=
test: .venv/synced-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 $(ARGS)

check: .venv/synced-test .venv/synced-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/synced-test .venv/synced-bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else \
		"HeartDSS needs Python 3.11 to 3.13. Name one, as in: make PYTHON=python3.13 $(MAKECMDGOALS)")'
	@test "$$(uname -sm)" != "Darwin x86_64" || \
		{ echo "Numba has no build for Intel Macs. Use Docker Compose: see docs/operators.md." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/synced-%: pyproject.toml uv.lock | $(BIN)/uv
	@echo "Installing the $* packages into .venv" >&2
	@$(SYNC) $(if $(filter product,$*),,--group $*)
	@touch $@
