# `make book` and `make test` set up .venv on first use. Pass options as in: make book ARGS="--scale quick"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lint bench gpu setup clean

book: setup
	$(BIN)/shortcut build $(ARGS)

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Every benchmark runs, and the command fails if any missed a target.
bench: setup
	@missed=0; for name in "training.py $(ARGS)" scaling.py kernel_quality.py audit.py discovery.py; do \
		$(BIN)/python benchmarks/$$name || missed=1; done; exit $$missed

# This installs nothing: without .venv it uses $(PYTHON) as it is.
gpu:
	PYTHONPATH="$(CURDIR)" $(or $(wildcard $(BIN)/python),$(PYTHON)) benchmarks/gpu.py $(ARGS)

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) before_install.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile -c constraints.txt -e ".[cluster,dev,live,pretrained,tables]"
	@echo "Compiling, which takes a minute or two."
	@# pip would compile on one core, and the packages' own tests too. Some of their files are not meant to compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests/|/transformers/models/' .venv/lib shortcut || true
	touch $@

# Leaves .shortcut/runs, which may hold hours of training.
clean:
	rm -rf _build .shortcut/cache .shortcut/latest
