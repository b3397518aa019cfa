# Each target installs what it needs into .venv, so Python and make are all that it takes.

PYTHON ?= python$(shell cat .python-version)
# PyTorch's build. On Linux the default one brings several GB of CUDA libraries; TORCH=cpu does not.
TORCH ?=
# Passed on to the target's program, as in: make test ARGS="-k store"
ARGS ?=

BIN := .venv/bin
LOCK := requirements.lock
PEERS := .venv-peers
export UV_PYTHON_DOWNLOADS := never

# The lock constrains rather than lists, so one file serves every PyTorch build and the image.
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraints $(LOCK) --compile-bytecode \
	$(if $(TORCH),--torch-backend $(TORCH)) --editable .

.PHONY: help install dev warm demo serve test lint stubs lock benchmark benchmark-linear benchmark-serving clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' Makefile

install: .venv/installed ## Install the service, the SDK and the commands into .venv

dev: .venv/installed-dev ## Also install the development tools

# Compiling here, once, spares every server and worker from doing it at the same time.
warm: install
	@echo "Preparing the solvers for this processor (about a minute, the first time only)"
	@$(BIN)/python -m svm_engine.training.warm_up

demo: warm ## Start a server, train three models and predict with them
	$(BIN)/python examples/demo.py

serve: warm ## Keep a server up, with its models in ./svm-data
	$(BIN)/svm-server --store svm-data $(ARGS)

test: dev warm ## Run the tests
	$(BIN)/python -m pytest --numprocesses=logical --dist=loadfile $(ARGS)

lint: dev ## Check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

stubs: dev ## Generate the stubs from the .proto files
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Isvm_api=protos/svm/v1 \
		--python_out=protos --mypy_out=protos --grpc_python_out=protos --mypy_grpc_out=protos \
		protos/svm/v1/svm.proto
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Isvm_server/inference=protos/inference \
		--python_out=server --mypy_out=server protos/inference/inference.proto

lock: $(BIN)/uv ## Pin the dependencies of pyproject.toml; ARGS=--upgrade takes the latest releases
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --universal --all-extras --group dev \
		--no-annotate --custom-compile-command "make lock" --output-file $(LOCK) pyproject.toml $(ARGS)

benchmark: dev warm $(PEERS)/installed ## Time training and prediction beside the peers
	$(BIN)/python -m benchmarks.kernel $(ARGS)

benchmark-linear: dev warm .venv-linear-peers/installed ## Time linear training beside its peers
	$(BIN)/python -m benchmarks.linear $(ARGS)

benchmark-serving: dev warm .venv-mlserver/installed ## Time Predict beside MLServer and an empty server
	$(BIN)/python -m benchmarks.serving $(ARGS)

clean: ## Remove the environments and tools; stored models stay
	rm -rf .venv .venv-* .tools

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint $(LOCK) uv

.venv/installed: pyproject.toml $(LOCK) | $(BIN)/uv
	$(INSTALL)
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --requirements pyproject.toml --all-extras --group dev
	@touch $@

# scikit-learn-intelex has no build for Python 3.15.
$(PEERS)/installed: benchmarks/peers.txt | $(BIN)/uv
	$(BIN)/uv venv --no-project --clear --python 3.14 $(PEERS)
	$(BIN)/uv pip install --python $(PEERS)/bin/python --compile-bytecode --requirements $<
	@touch $@

# Snap ML and MLServer go no further than Python 3.12.
.venv-%/installed: benchmarks/%.txt | $(BIN)/uv
	$(BIN)/uv venv --no-project --clear --python 3.12 $(@D)
	$(BIN)/uv pip install --python $(@D)/bin/python --compile-bytecode --requirements $<
	@touch $@
