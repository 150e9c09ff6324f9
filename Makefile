PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# Without bytecode, each of pytest's workers would compile every test again in every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-gits test-released test-clients test-install test-simulation simulate coverage test-needs lint docs lock stack-up stack-down test-stack test-load benchmark

demo: $(READY) ## Search a small repository whose notes its code has left behind
	$(BIN)/lorebank model download
	deploy/demo.sh $(BIN)/lorebank .demo

TESTS := -n 3 --dist worksteal --ignore tests/compatibility --ignore tests/clients --ignore tests/simulation \
	--ignore tests/commands/test_install.py
WITH_EACH_GIT := tests/code_history/test_repositories.py tests/team/test_mirror_faults.py \
	-k "partial or trees or much_of_the_code or sparse or nothing_is_written or another_owner or sha or mailmap"

test: test-needs ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest $(TESTS) -m "not docker and not slow" $(ARGS)

test-slow: test-needs ## Run those with other servers, faults, a browser or many processes
	$(BIN)/pytest $(TESTS) -m "slow and not docker" $(ARGS)

test-gits: test-needs ## Run those that depend on git's version with each other git that is installed
	tests/support/other-gits.sh $(BIN)/pytest -n 3 --dist worksteal $(WITH_EACH_GIT) $(ARGS)

test-released: test-needs ## Check today's code against each release, installed from git's history
	$(BIN)/pytest -n 2 tests/compatibility $(ARGS)

test-install: test-needs ## Install a wheel, and from a git address, into new environments
	$(BIN)/pytest tests/commands/test_install.py $(ARGS)

test-simulation: test-needs ## Run the simulation's short form
	$(BIN)/pytest -n 2 --dist worksteal tests/simulation $(ARGS)

test-clients: test-needs ## Run the real Codex CLI and Claude Code against a scripted model
	$(BIN)/pytest -n 2 --dist loadfile tests/clients $(ARGS)

simulate: test-needs ## Check random, overlapping operations against a model; ARGS="--minutes 60 --seed 1"
	$(BIN)/python -m tests.simulation $(ARGS)

coverage: test-needs ## Run the tests, and report the lines that they and their subprocesses reach
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest $(TESTS) -m "not docker" $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

test-needs: $(READY)
	@# Where Python may not write bytecode, each of the tests' many processes would compile it all again.
	$(BIN)/python -m compileall -q core indexer worker server cli
	$(BIN)/lorebank model download
	tests/support/find-redis.sh $(BIN)
	tests/support/find-postgres.sh $(BIN)
	tests/support/find-jj.sh $(BIN)

stack-up: ## Build the image and bring docker-compose.yml up, healthy
	deploy/stack.sh up $(ARGS)

stack-down: ## Remove the stack; its volumes stay unless ARGS=--volumes
	deploy/stack.sh down $(ARGS)

test-stack: $(READY) ## Test the image and a stack of its own, faults included
	$(BIN)/pytest -n 2 --dist loadfile tests/docker -m "not load" $(ARGS)

test-load: $(READY) ## Load the LAN set-up with 50 clients, and three gateways while they fail
	$(BIN)/pytest tests/docker -m load $(ARGS)

benchmark: $(READY) ## Measure Lorebank and its peers on the sets in DATA
	$(BIN)/python -m benchmarks $(DATA) $(ARGS)

lint: $(READY) ## Style, types and the import contract
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: $(READY) ## Rewrite the generated reference pages and the tool list
	UPDATE_GENERATED=1 $(BIN)/pytest -q tests/test_generated.py tests/test_manual.py

lock: $(READY) ## Resolve the dependencies again, and check that each platform has their wheels
	$(BIN)/uv pip compile $(LOCK_FLAGS) -o requirements.lock
	$(BIN)/uv pip compile $(LOCK_FLAGS) --extra dev -c requirements.lock -o requirements-dev.lock
	$(BIN)/python deploy/check_wheels.py

LOCK_FLAGS := pyproject.toml deploy/platforms.in --quiet --universal --python-version 3.11 --no-header --no-annotate

$(READY): pyproject.toml requirements-dev.lock
	@$(PYTHON) deploy/check_platform.py
	$(PYTHON) -m venv $(VENV)
	@# uv is several times quicker, but does not read pip's settings for a mirror.
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements-dev.lock || \
		$(BIN)/pip install --quiet -r requirements-dev.lock
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@
