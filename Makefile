PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# A process for each core, and so one thread for each process.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

.PHONY: venv examples tools quickstart pipelines pipeline-demo images push test test-fast test-vllm test-gpu test-cluster lint format constraints gpu-constraints reference

venv: .venv/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ladder needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@

# ladder alone, without the tools to develop it. Python compiles the modules that are used, which are few.
.venv/.runnable: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --no-compile --editable .
	@touch $@

# What examples/gym imports. A dependency of it compiles, which takes gcc and Python's headers.
examples: venv
	$(INSTALL) --editable '.[dev,examples]'

# The servers and programs that the platform tests run, from conda-forge.
tools: .tools/.installed

.tools/.installed: tools.txt
	@command -v micromamba >/dev/null || { echo "This needs micromamba: https://mamba.readthedocs.io"; exit 1; }
	rm -rf .tools
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --override-channels --channel conda-forge --file tools.txt
	@touch $@

pipelines: venv
	$(BIN)/python -m pipelines.compile

# A compiled pipeline on KFP's local runner, with a real SeaweedFS and MLflow.
PIPELINE ?= ladder
FIELDS ?= preset=smoke
pipeline-demo: venv tools
	$(BIN)/python -m pipelines.local --servers charts/ladder/pipelines/$(PIPELINE).yaml $(FIELDS)

# `make images push REGISTRY=registry.example.com/ml`. KINDS=cpu leaves out the GPU image.
REGISTRY ?= localhost
KINDS ?= cpu gpu
GPU_BASE := docker.io/nvidia/cuda:13.0.2-devel-ubuntu24.04
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
TAG ?= $(VERSION)
ENGINE ?= $(notdir $(shell command -v docker || command -v podman || command -v buildah))
images push: engine = $(or $(ENGINE),$(error This needs docker or podman or buildah))

# PACKAGES adds requirements, wheels, packages' folders or single modules: PACKAGES='reasoning-gym mine.py'.
images:
	sh images/stage.sh images/staged $(foreach package,$(PACKAGES),'$(package)')
	set -e; for kind in $(KINDS); do \
	  $(engine) build --file images/Dockerfile --tag $(REGISTRY)/ladder-$$kind:$(TAG) --build-arg KIND=$$kind \
	    $$([ $$kind != gpu ] || echo --build-arg BASE=$(GPU_BASE)) \
	    --build-arg VERSION=$(VERSION) --build-arg REVISION=$$(git rev-parse HEAD) $(BUILD_FLAGS) .; \
	done

push:
	set -e; for kind in $(KINDS); do $(engine) push $(REGISTRY)/ladder-$$kind:$(TAG); done

quickstart: .venv/.runnable
	$(BIN)/ladder run demo --out runs/demo

test: venv
	$(PYTEST) --ignore=tests/gpu

# About a minute: no real model, no server, no whole run.
test-fast: venv
	$(PYTEST) --ignore=tests/gpu -m 'not slow'

# Real vLLM on the CPU. Its wheel goes beside .venv, without the CUDA libraries that it asks for.
test-vllm: venv .vllm/.installed
	$(PYTEST) --dist=loadfile tests/vllm

.vllm/.installed: tests/vllm/requirements.txt | venv
	rm -rf .vllm
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile --target .vllm --requirement $<
	@touch $@

# Random models of real shape on one GPU, or tiny ones without. It downloads nothing.
test-gpu: venv
	$(BIN)/pytest tests/gpu

# Real pods, on a one-node Kubernetes in namespaces of its own. It needs root. ARGS go to pytest.
test-cluster: venv tools
	$(BIN)/python -m tests.cluster $(ARGS)

lint: venv
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m pipelines.compile --check
	$(BIN)/python -m docs.reference --check

format: venv
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# Pins what is installed. Torch loses its local version, so that the pin holds for CPU and CUDA builds alike.
constraints: examples
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# Needs uv. It starts from the tested pins, and leaves them only where vLLM asks for something else.
gpu-constraints:
	cp constraints.txt images/gpu/constraints.txt
	uv pip compile pyproject.toml --extra gpu --python-version 3.12 --python-platform x86_64-manylinux_2_39 \
	  --quiet --no-header --no-annotate --output-file images/gpu/constraints.txt

reference: venv
	$(BIN)/python -m docs.reference
