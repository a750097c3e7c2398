PYTHON ?= python3
BIN := .venv/bin

# CUDA 13 needs driver 580 and a card of sm_75. It also suits a machine with no GPU.
CUDA ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| awk -F, 'NR == 1 && $$1 + 0 > 0 && ($$1 + 0 < 580 || $$2 + 0 < 7.5) { old = 1 } END { print old ? "cuda12" : "cuda13" }')
READY := .venv/ready-$(CUDA)

.PHONY: lab test lint format

lab: $(READY)
	$(BIN)/warpbook lab

test: $(READY)-test
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

lint: $(READY)-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(FORMATTED)
	$(BIN)/lint-imports

format: $(READY)-lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(FORMATTED)

# Not cuda_src/puzzles/, which is the learner's.
FORMATTED = $(shell find cuda_src/include cuda_src/solutions cuda_src/tuned helpers \
	-name .ipynb_checkpoints -prune -o \( -name '*.cu' -o -name '*.cuh' -o -name '*.hpp' \) -print)

# The two CuPy wheels overwrite each other, so a change of CUDA starts from an empty .venv.
$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "warpbook needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(if $(filter-out $(READY)%,$(wildcard .venv/ready-*)),--clear) .venv
	$(BIN)/pip install --editable '.[$(CUDA)]'
	touch $@

$(READY)-%: $(READY)
	$(BIN)/pip install --editable '.[$(CUDA),$*]'
	touch $@
