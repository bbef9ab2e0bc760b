# Everything is installed into .venv and built under build/.
# The interpreter is that of .python-version, or else the default. pyenv finds its default only outside this directory.
PRINT_EXECUTABLE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$$(cat .python-version) $(PRINT_EXECUTABLE) 2>/dev/null || (cd / && python3 $(PRINT_EXECUTABLE)))
BIN := $(CURDIR)/.venv/bin
NUMBA_PYTHON := $(CURDIR)/build/numba/bin/python
export PATH := $(BIN):$(PATH)
SOURCES := CMakeLists.txt pyproject.toml $(shell find cpp tests/cpp -type f)
CPP_FILES := $(filter %.cpp %.hpp,$(SOURCES))
WERROR ?= OFF

.PHONY: example example-3.15 test test-main test-other-environments sanitize sanitize-threads portability portability-python lint format peers site figures bench

example: build/installed
	$(BIN)/lowdim report data/penguins.csv -o report.html

# Installs the package as a user would, and runs the README's examples. One unoptimized instruction set shortens the build.
example-3.15:
	python3.15 -m venv --clear build/$@
	build/$@/bin/pip install --quiet -Ccmake.define.LOWDIM_LEVELS=baseline -Ccmake.build-type=None .
	build/$@/bin/lowdim report data/penguins.csv -o build/$@/report.html
	build/$@/bin/python -W error::DeprecationWarning -m manual.examples README.md

test: test-main test-other-environments

test-main: build/installed build/group-test
	$(BIN)/pytest -m 'not needs_numba'

test-other-environments: build/installed build/numba/installed
	$(BIN)/ctest --test-dir build/core --output-on-failure
	$(NUMBA_PYTHON) -m pytest -q -m needs_numba
	for level in $$(python -c 'from lowdim._native import *; print(*runnable_levels[:-1])'); do \
	  LOWDIM_ISA=$$level pytest -q -m 'not any_build and not needs_numba' || exit 1; done

# Python is not built with the sanitizers, so they are preloaded. -S keeps the ordinary build off the path.
SANITIZED := $(CURDIR)/build/sanitized
sanitize: build/installed build/group-test
	$(BIN)/cmake -S . -B $(SANITIZED) -G Ninja -DLOWDIM_PYTHON=ON -DLOWDIM_TESTS=ON -DCMAKE_BUILD_TYPE=None \
	  -DLOWDIM_LEVELS=$$($(BIN)/python -c 'from lowdim._native import level; print(level)') \
	  -DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
	  -DPython_EXECUTABLE=$(BIN)/python -Dpybind11_DIR=$$($(BIN)/python -m pybind11 --cmakedir) >/dev/null
	$(BIN)/cmake --build $(SANITIZED) -- --quiet
	$(BIN)/ctest --test-dir $(SANITIZED) --output-on-failure
	rm -rf $(SANITIZED)/lowdim && cp -r python/lowdim $(SANITIZED) && cp $(SANITIZED)/*.so $(SANITIZED)/lowdim/_native
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" ASAN_OPTIONS=detect_leaks=0 \
	  PYTHONPATH=$(SANITIZED):$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])') \
	  $(BIN)/python -S -m pytest -q --capture=sys tests/python/guarantees tests/python/persistence tests/python/manifold \
	  -k '(degenerate or sparse or batch or wrong_shape or tiny or copies or one_graph or malformed or generated or checksum) and not 2_to_the_31'

# These need only the compilers, and build under build/<name>.
CONFIGURE = $(BIN)/cmake -S . -G Ninja -DLOWDIM_TESTS=ON -DLOWDIM_WERROR=ON -DPython_EXECUTABLE=$(BIN)/python \
  --log-level=WARNING

# ONLY=word picks the tests whose names contain it.
sanitize-threads: build/tools
	$(CONFIGURE) -B build/$@ -DLOWDIM_LEVELS=baseline -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=thread'
	$(BIN)/cmake --build build/$@ -- --quiet && build/$@/tests/cpp/test_baseline $(ONLY)

# docs/platforms.md lists the packages that these need. PORT_OPTIONS are passed to CMake.
PORTS := clang linux-arm windows macos-arm64 macos-x86_64
export WINEPREFIX := $(CURDIR)/build/wine
export WINEDEBUG := -all
portability: $(PORTS:%=port-%)
port-macos-arm64 port-macos-x86_64: build/zig
port-%: build/tools
	$(CONFIGURE) -B build/$@ --toolchain $(CURDIR)/tests/portability/toolchain.cmake -DPORT=$* $(PORT_OPTIONS)
	$(BIN)/cmake --build build/$@ -- --quiet && $(BIN)/ctest --test-dir build/$@ --output-on-failure

# QEMU is slow, so it gets fewer tests. docs/platforms.md says why some are left out by name.
ON_WINDOWS := io persistence cli geometry neighbors cluster decomposition manifold plot \
  guarantees/test_machines.py guarantees/test_concurrency.py
ON_ARM := persistence/test_fixtures.py cluster/test_kmeans_against_r.py cluster/test_silhouette.py decomposition/test_truncated.py
portability-python: build/tools
	tests/portability/try-python windows $(ON_WINDOWS:%=tests/python/%) -k 'not dask and not never_the_input'
	tests/portability/try-python linux-arm $(ON_ARM:%=tests/python/%) -k 'not triplets_meet'

build/zig: build/tools
	$(BIN)/pip install --quiet ziglang
	touch $@

# mypy reads NumPy from build/numba. With the stubs of NumPy 2.5 it takes under a minute, and with those of 2.6 it takes nine.
lint: build/installed build/group-lint build/numba/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --python-executable $(NUMBA_PYTHON)
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

format: build/group-lint
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	$(BIN)/clang-format -i $(CPP_FILES)

peers: build/installed build/group-test
	$(BIN)/python tests/peers/swap.py

site: build/installed build/numba/docs-installed
	NO_MKDOCS_2_WARNING=1 $(NUMBA_PYTHON) -m mkdocs build

figures: site
	cp build/site/figures/*.png docs/figures

bench: build/installed build/group-bench build/peers/installed
	$(BIN)/python -m bench $(ROWS)

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

build/tools: .venv/pyvenv.cfg pyproject.toml
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --upgrade --group build
	mkdir -p build && touch $@

# A fixed build directory and no build isolation make a rebuild cost only the files that changed.
build/installed: build/tools $(SOURCES)
	@echo "Compiling lowdim. The first time takes a few minutes."
	$(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/core \
	  -Ccmake.define.LOWDIM_TESTS=ON -Ccmake.define.LOWDIM_WERROR=$(WERROR) --editable '.[excel,stats,dask]'
	touch $@

build/group-%: build/tools | build/installed
	$(BIN)/pip install --quiet --group $*
	touch $@

# This environment imports from .venv whatever it does not hold itself, which is Numba, its NumPy and its dependents.
build/numba/installed: build/group-test
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
	  >"$$($(NUMBA_PYTHON) -c 'import site; print(site.getsitepackages()[0])')/base_environment.pth"
	$(NUMBA_PYTHON) -m pip install --quiet --group numba
	touch $@

build/numba/docs-installed: build/numba/installed
	$(NUMBA_PYTHON) -m pip install --quiet --group docs
	touch $@

build/peers/installed: build/tools
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.12
	$(BIN)/pip --python $(@D) install --quiet --group peers
	touch $@
