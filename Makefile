PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# cuda12 or cuda13 on a machine with an NVIDIA driver, or else empty.
CUDA := $(shell $(PYTHON) -I evo/kernels/cuda/driver.py)
# Tests compile the CUDA kernels without a GPU, wherever the wheels exist.
CUDA_FOR_TESTS := $(or $(CUDA),$(if $(filter Linux,$(shell uname)),cuda12))

.PHONY: demo test test-lowest simulators lint benchmark results results-readme gpu-check gpu-check-venv gpu-check-offline

demo: $(VENV)/installed-demo  ## Evolve a Pendulum controller
	$(BIN)/evolve run Pendulum-v1

PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test: $(VENV)/installed-test
	$(BIN)/$(PYTEST)

test-lowest: .lowest/installed  ## The tests, on the oldest Python and dependencies declared
	.lowest/bin/$(PYTEST)

simulators: $(VENV)/installed-simulators  ## Box2D, MuJoCo and EnvPool, for `make test` too

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

PEERS ?= .peers
OUT ?= runs/results
RESULTS_NEED := $(VENV)/installed-test simulators $(PEERS)/installed $(PEERS)/packages/installed
MEASURE = $(BIN)/python experiments/everything.py --out $(OUT) --peers $(PEERS)/bin/python \
	--packages $(PEERS)/packages $(CLASSES:%=--classes %) $(TABLES:%=--tables %) $(ROBOTS:%=--robots %)

benchmark: $(VENV)/installed-demo $(PEERS)/installed  ## Run beside evosax and neat-python
	$(BIN)/python experiments/throughput.py --peers $(PEERS)/bin/python

results: $(RESULTS_NEED)  ## All of docs/results.md; CLASSES=FOLDER TABLES=FOLDER ROBOTS=FOLDER
	$(MEASURE)

results-readme: $(RESULTS_NEED)  ## Only the README's figures; CLASSES=FOLDER
	$(MEASURE) --sections readme

GPU_NEEDS := cupy numba_cuda gymnasium matplotlib safetensors threadpoolctl typer rich pytest setuptools
HAS_GPU_NEEDS = $(shell $(PYTHON) -c "import sys, importlib.util as u; \
	print('yes' * all(map(u.find_spec, sys.argv[1:])))" $(GPU_NEEDS))

gpu-check:  ## Test, solve and benchmark on a real GPU; offline if PYTHON has all it needs
	@test -n "$(CUDA)" || { echo "gpu-check needs an NVIDIA driver for CUDA 12 or 13" >&2; exit 1; }
	@$(MAKE) --no-print-directory $(if $(HAS_GPU_NEEDS),gpu-check-offline,gpu-check-venv)

gpu-check-venv: $(VENV)/installed-test
	sh experiments/gpu_check.sh $(BIN)/python

gpu-check-offline:
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-build-isolation --upgrade \
		--target build/gpu-check .
	PYTHONPATH="$(CURDIR)/build/gpu-check:$$PYTHONPATH" sh experiments/gpu_check.sh $(PYTHON)

EXTRAS_demo := $(if $(CUDA),[$(CUDA)])
comma := ,
EXTRAS_test := [test$(addprefix $(comma),$(CUDA_FOR_TESTS))]
EXTRAS_simulators := [box2d,mujoco,envpool]
EXTRAS_lint := [lint]

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(EXTRAS_$*)"
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# From nothing each time, because uv keeps any installed version that is allowed.
.lowest/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet "uv>=0.8"
	$(BIN)/uv venv --quiet --clear --python 3.11 .lowest
	$(BIN)/uv pip install --quiet --python .lowest --resolution lowest-direct \
		--editable ".$(EXTRAS_test)" --editable ".$(EXTRAS_simulators)"
	@touch $@

# The peers pin their own versions of Gymnasium and NumPy, so they live apart.
$(PEERS)/installed: experiments/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	@touch $@

# Other people's environments, which the experiments import beside evo.
$(PEERS)/packages/installed: experiments/third_party.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D) --requirement $<
	@touch $@
