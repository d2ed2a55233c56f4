PYTHON ?= python$(shell cat .python-version)
# On Linux, PyPI's torch brings about 3 GB of CUDA libraries. For the 190 MB CPU build:
#   make setup TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=
JOBS ?= auto
BIN := .venv/bin
# A Python that has eole, for the benchmarks.
EOLE ?= $(BIN)/python
# QEMU's CPU models for `test-arm`: no int8 instructions, SDOT, and I8MM.
ARM_CPUS ?= cortex-a72 neoverse-n1 neoverse-v1
ARM_TESTS ?= tests/nn/test_arm_support.py::test_emulated_cpu_is_detected \
	tests/nn/test_cpu_kernels.py \
	tests/test_stored_formats.py::TestSinceFormat2::test_stored_shortlist_and_search_options_are_used \
	tests/search/test_shortlist_search.py::test_shortlist_has_probable_tokens_with_exact_logits
# pip byte-compiles on one core, which dominates its run time. `setup` uses every core, skips these
# rarely imported files, and like pip ignores files that need a newer Python.
COMPILE_EXCLUDE := '/(tests?|testing/_internal|transformers/models/\w+)/'

.PHONY: setup demo test test-slow test-slurm test-arm test-gpu gpu lint fuzz

setup: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX)) torch==2.16.0
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(BIN)/python -m compileall -qq -j0 -x $(COMPILE_EXCLUDE) .venv/lib src || true
	touch $@

demo: setup
	$(BIN)/antiphon demo

# One process per core, so OpenMP threads must not spin-wait. Tests are distributed by file, to
# share fixtures. To run serially: make test JOBS=0
test: setup
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 $(BIN)/pytest \
		--numprocesses $(JOBS) --maxprocesses 8 --dist loadfile --no-loadscope-reorder

test-slow: setup
	$(BIN)/pytest -m slow

test-slurm: setup
	scripts/with-slurm $(BIN)/pytest -m slow tests/recipes/test_slurm.py

test-arm: setup
	for cpu in $(ARM_CPUS); do scripts/arm-python $$cpu -m pytest $(ARM_TESTS) || exit; done

test-gpu: setup
	$(BIN)/pytest -m gpu

gpu: test-gpu
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "No CUDA device is available.")'
	$(BIN)/python benchmarks/decoding.py --device cuda --model marian --jobs beam greedy score
	$(BIN)/python benchmarks/decoding.py --device cuda --model marian --jobs single --lines 200
	$(BIN)/python benchmarks/ensembles.py --device cuda --lines 4096 --eole $(EOLE)
	$(BIN)/python benchmarks/training.py --device cuda --eole $(EOLE)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One minute per target. To select targets or a duration: make fuzz FUZZ="arpa nbest --seconds 600"
fuzz: setup
	$(BIN)/pip install --quiet --editable '.[fuzzing]'
	$(BIN)/python fuzzing/fuzz.py $(FUZZ)
