# Every target sets up what it needs in .venv. With conda, pass VENV=$CONDA_PREFIX to use that environment.
PYTHON ?= python3
VENV ?= .venv
# Make's own path functions split at spaces, so the shell is given each path in quotes.
SPACE := $(subst ,, )
BIN := "$(VENV)/bin"
READY := $(subst $(SPACE),\ ,$(VENV))/.replicate-ready
CHAPTERS ?= $(sort $(wildcard notebooks/*.ipynb))
# A file to each core. Workers of a chapter's own would only load the same data again, and BLAS's threads spin.
NBVAL = LOKY_MAX_CPU_COUNT=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -rsfE -n auto --maxprocesses 4 \
	--dist loadfile --no-loadscope-reorder --nbval --nbval-current-env

export PATH := $(if $(filter /%,$(firstword $(VENV))),,$(CURDIR)/)$(VENV)/bin:$(PATH)
ifneq ($(wildcard ../shared/data),)
export REPLICATE_DATA ?= $(abspath ../shared/data)
endif

.PHONY: book test unit html layout notebooks lab setup lint bench scale prior lock

book: $(READY)  ## Rerun the chapters under nbval, then build the book
	$(NBVAL) $(CHAPTERS)
	$(MAKE) html

test: $(READY)  ## The chapters under nbval, and the unit tests
	$(NBVAL) $(CHAPTERS) tests

unit: $(READY)  ## The unit tests alone
	$(BIN)/python -m pytest -q -rsfE -n 2 tests

html: $(READY)  ## The book from stored outputs
	$(BIN)/python book/fill.py --check
	rm -rf book/api
	$(BIN)/jupyter-book build . --config book/_config.yml --toc book/_toc.yml --path-output book --all -q -W --keep-going
	$(BIN)/python book/check_links.py book/_build/html

layout: html  ## Try the built book in Chrome or Chromium, at a phone's width and a laptop's
	$(BIN)/python -m pytest -q -rsfE book/test_layout.py

notebooks: $(READY)  ## Rerun the chapters and rewrite their stored outputs
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False $(CHAPTERS)
	$(BIN)/python book/fill.py

lab: $(READY)  ## Open the chapters in JupyterLab
	$(BIN)/jupyter lab notebooks

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)  ## Benchmark against the baselines, and rewrite the performance page's tables
	$(BIN)/python -m pip install -q -c requirements.lock -e ".[bench]"
	$(BIN)/python -m benchmarks.baselines
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.ranking speed accuracy
	$(BIN)/python -m benchmarks.aspects
	$(BIN)/python -m benchmarks.reading

scale: $(READY)  ## Fit up to 7.8 million simulated reviews
	$(BIN)/python -m benchmarks.scale

prior: $(READY)  ## Learn the English prior of Aspects again, from the public data sets
	$(BIN)/python -m pip install -q -c requirements.lock -e ".[encoder]"
	$(BIN)/python -m replicate.study.prior_training

lock: $(READY)  ## Pin the dependencies afresh
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --extra book --extra dask --extra dev --universal \
		--python-version 3.11 --fork-strategy fewest --no-header --no-annotate -o requirements.lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv "$(VENV)"
	test -d "$(VENV)/conda-meta" || $(BIN)/python -m pip install -q -r requirements.lock
	$(BIN)/python -m pip install -q --no-deps -e .
	touch "$@"
