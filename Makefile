# make         sets everything up, runs the quick suite and writes its plots under results/
# make test    runs the tests on every usable stack, with a sample of each large corpus
# make test-all  runs them with the whole corpora, and the page's tests in a browser
# make test-fast  runs those that neither compile nor launch
# make test-sites  runs the kernels on other MPI libraries and compilers, which it installs
# make test-cluster  runs those that need two hosts and Slurm, which it starts; needs root
# make test-mutants  has `verify` catch every mutant on every stack; SEEDS=100 for the unchanged variants
# make bench   measures ours beside FFTW and, with OSU="DIR...", PRK=DIR and BALE=DIR, beside those
# make plots   redraws plots/, the gallery and the README's figures from the runs in results/
# make reference  rewrites the manual's tables of options and parameters
# make figure-runs  measures the runs in results/figures/ again; needs a quiet machine.
#                   With ARGS=--simulate, the simulated ones
# make lint    checks style, types and the harness's layers; needs clang-format and clang-tidy
#
# Arguments pass through: make ARGS="halo --ranks 4", make test ARGS="-k matrix".

PYTHON ?= python3
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
ARGS ?=
OSU ?=
PRK ?=
BALE ?=
SEEDS ?= 1
BIN := .venv/bin
# Each worker and each command of a test would otherwise compile the harness, where Python may not cache it.
PYTEST := $(BIN)/python -m compileall -q harness && $(BIN)/python -m pytest

.PHONY: run bench plots reference figure-runs test test-all test-fast test-mutants test-sites test-cluster lint clean
.DELETE_ON_ERROR:

run: .venv/installed
	$(BIN)/pgasbench run $(ARGS)

bench: .venv/installed
	$(BIN)/pgasbench bench $(foreach install,$(OSU),--osu $(install)) $(if $(PRK),--prk "$(PRK)") \
	  $(if $(BALE),--bale "$(BALE)") $(ARGS)

plots: .venv/installed
	$(BIN)/python tools/gallery.py
	for trace in results/timelines/*.json; do $(BIN)/pgasbench trace $$trace --out plots || exit; done

reference: .venv/installed
	$(BIN)/python tools/reference.py

figure-runs: .venv/installed
	$(BIN)/python tools/gallery.py --measure $(ARGS)

test: .venv/installed-test
	$(BIN)/python tests/prepare.py
	$(PYTEST) -n auto $(ARGS)

test-all: export PGASBENCH_ALL = 1
test-all: .venv/installed-dev test

test-fast: .venv/installed-test
	$(PYTEST) -n auto -m 'not (compiles or launches or browser)' $(ARGS)

test-mutants: export PGASBENCH_ALL = 1
test-mutants: export PGASBENCH_ALL_STACKS = 1
test-mutants: export PGASBENCH_SEEDS = $(SEEDS)
test-mutants: .venv/installed-test
	$(PYTEST) -n auto -rP tests/strict/test_mutants.py $(ARGS)

test-sites: .venv/installed-test
	$(PYTEST) tests/sites $(ARGS)

test-cluster: .venv/installed-test
	$(PYTEST) tests/cluster $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	git ls-files -z '*.cpp' '*.hpp' | xargs -0 $(CLANG_FORMAT) --dry-run -Werror
	git ls-files -z 'common/*.cpp' | xargs -0 -P "$$(getconf _NPROCESSORS_ONLN)" -I{} \
	  $(CLANG_TIDY) --quiet --warnings-as-errors='*' {} -- -std=c++17 -I.

clean:
	rm -rf .venv build dist

$(BIN)/activate:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
	  { echo "pgasbench needs Python 3.10 or later. Name one: make PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) tools/make_venv.py .venv

.venv/installed: pyproject.toml | $(BIN)/activate
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-test: pyproject.toml | $(BIN)/activate
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	@touch .venv/installed $@

.venv/installed-dev: pyproject.toml | $(BIN)/activate
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch .venv/installed .venv/installed-test $@
