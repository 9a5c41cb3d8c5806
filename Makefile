# make train        train the 2048 AlphaZero agent; ARGS="stop.minutes=5" passes overrides
# make test         run the Python tests; ARGS="-k replay" passes options to pytest
# make test-faults  run the slow tests that kill processes and machines (the machines need root)
# make test-manual  run every command of the manual, with small budgets
# make test-engine  run the C++ tests under ASan and UBSan (needs doctest)
# make gpu-check    test, benchmark, train and evaluate on this machine's GPU, in under ten minutes
# make lint         run every static check (needs Node.js); `make format` fixes what can be fixed
# make install      only set up .venv, as the targets above do; `make install-dev` adds their tools
# make clean        delete .venv and the builds, but no runs
#
# PYTHON= and CXX= choose the interpreter and the compiler. To change them later, `make clean` first.
# Written for GNU make 3.81, which macOS ships.

PYTHON ?= python3
ifeq ($(origin CXX),default)
CXX := c++
endif
export CXX

BIN := .venv/bin
DONE := .venv/done
BIOME := npx --yes @biomejs/biome@2.6.11
PIP_INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
export CMAKE_EXPORT_COMPILE_COMMANDS := ON
INSTALL_PROJECT := $(PIP_INSTALL) --quiet --no-build-isolation --config-settings=build-dir=build/python --editable
INSTALL_WITHOUT_ENGINE := $(PIP_INSTALL) --no-build-isolation --config-settings=wheel.cmake=false --editable .
COMPILE_ENGINE := $(BIN)/python -c \
	'from scikit_build_core import build; build.build_editable("build", {"build-dir": "build/python"})'

# Folders are listed too, so that a deleted file counts as a change.
ENGINE_FILES = CMakeLists.txt $(shell find cpp_engine ! -name '.*')
CPP_FILES = $(shell find cpp_engine examples tests/engine -name '*.[ch]pp')

.PHONY: train test test-faults test-manual test-engine gpu-check lint lint-python lint-js lint-cpp format install-build-tools install install-dev clean
# Two pips in one environment would undo each other's work. The compiler still uses every core.
.NOTPARALLEL:

train: install
	@exec $(BIN)/chancezero train 2048-alphazero $(ARGS)

test: install $(DONE)/test-extra
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --ignore tests/faults --ignore tests/manual $(ARGS)

test-faults: install $(DONE)/test-extra
	$(BIN)/python -m pytest --numprocesses 3 --dist loadgroup tests/faults $(ARGS)

test-manual: install $(DONE)/test-extra
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup tests/manual $(ARGS)

gpu-check: install $(DONE)/test-extra
	@exec $(BIN)/python benchmarks/gpu_check.py $(ARGS)

test-engine: $(DONE)/build-tools
	$(BIN)/cmake -S . -B build/engine-tests -G Ninja -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(BIN)/ninja" \
		-DCHANCEZERO_PYTHON=OFF -DCHANCEZERO_TESTS=ON
	$(BIN)/cmake --build build/engine-tests
	build/engine-tests/tests/engine/engine_tests $(ARGS)

lint: lint-python lint-js lint-cpp

lint-python: install $(DONE)/lint-extra
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --concise --allowlist scripts/stubtest-allowlist.txt chancezero._engine
	$(BIN)/lint-imports

lint-js:
	$(BIOME) ci --error-on-warnings

# The build makes a source file for each game, and the templates are checked through those. The
# smaller boards of 2048 would only repeat the large one's.
lint-cpp: install $(DONE)/lint-extra
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	sed -n 's/^ *"file": \(".*"\).*/\1/p' build/python/compile_commands.json \
		| grep -v 'twenty48__Game_[23]_' | xargs -n 1 -P 2 $(BIN)/clang-tidy --quiet -p build/python

format: $(DONE)/lint-extra
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIOME) check --write
	@$(BIN)/clang-format -i $(CPP_FILES)

install-build-tools: $(DONE)/build-tools

install: $(DONE)/project

install-dev: install $(DONE)/test-extra $(DONE)/lint-extra

clean:
	rm -rf .venv build dist .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

# A step's file in $(DONE) appears only once the step has succeeded. It bears the time of the start,
# so that an edit made meanwhile is not missed.
BEGIN = rm -f $@ && touch $@.begun
FINISH = mv $@.begun $@
# pip writes INSTALLER last, yet takes a package without one for complete.
FORGET_HALF_INSTALLED = for package in .venv/lib/*/site-packages/*.dist-info; do \
	test -f "$$package/INSTALLER" || rm -rf "$$package"; done

$(DONE)/venv:
	@PYTHON="$(PYTHON)" sh scripts/check-prerequisites.sh
	@$(FORGET_HALF_INSTALLED)
	"$(PYTHON)" -m venv .venv
	@mkdir -p $(DONE) && touch $@

# Kept in .venv, since a new build environment each time would recompile everything.
$(DONE)/build-tools: $(DONE)/venv constraints.txt
	@$(BEGIN) && $(FORGET_HALF_INSTALLED)
	$(PIP_INSTALL) --quiet cmake ninja pybind11 scikit-build-core
	@$(FINISH)

# The first time, the engine compiles while pip downloads: the pipe only makes them run at once.
# If the compiler fails, the step after them shows why.
$(DONE)/project: $(DONE)/build-tools pyproject.toml $(ENGINE_FILES)
	@echo "Installing chancezero and compiling its engine. The first time takes a few minutes."
	@$(BEGIN) && $(FORGET_HALF_INSTALLED)
	@test -f $(BIN)/chancezero || $(COMPILE_ENGINE) >/dev/null 2>&1 | $(INSTALL_WITHOUT_ENGINE)
	@$(INSTALL_PROJECT) .
	@$(FINISH)

# pip installs an extra only along with the project, which is missing while it does.
$(DONE)/%-extra: $(DONE)/build-tools pyproject.toml | $(DONE)/project
	@echo "Installing the tools of the $* extra."
	@$(BEGIN) && $(FORGET_HALF_INSTALLED) && mv $(DONE)/project $(DONE)/project.begun
	@$(INSTALL_PROJECT) ".[$*]"
	@mv $(DONE)/project.begun $(DONE)/project && $(FINISH)
