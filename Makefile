PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-cluster install lint gpu lock

run: install
	$(BIN)/mixpoet demo $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

# Linux only. It needs micromamba, iproute2 and root.
test-cluster: install .tools/bin/weed
	PATH="$(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$$PATH" tests/rig/isolated $(BIN)/pytest -m cluster tests/rig tests/cluster $(ARGS)

.tools/bin/weed:
	@command -v micromamba >/dev/null || { echo "make test-cluster needs micromamba, to install SeaweedFS and PostgreSQL"; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --override-channels --channel conda-forge seaweedfs=4.18 postgresql=18

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mixpoet needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# On the Python at hand, which needs a CUDA build of torch but neither Ray nor MLflow.
gpu: export PYTHONPATH := platform:$(PYTHONPATH)
gpu:
	$(PYTHON) -m pytest tests/cuda
	$(PYTHON) -m mixpoet bench train --device cuda
	$(PYTHON) -m mixpoet bench generate --device cuda --poems 8192 --repeats 12
	$(PYTHON) -m mixpoet bench generate --device cuda --poems 8192 --repeats 12 --model zh

# Pin what is installed, by name and version alone.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
