# A thin front for CMake. `demo`, `test` and `bench` first install the Debian packages they lack.
PREFIX ?= $(HOME)/.local
BUILD ?= build
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory

.PHONY: all demo test bench lint install package clean

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package:
	@scripts/install-packages build package
	@$(MAKE) all
	cd $(BUILD) && cpack

demo:
	@scripts/install-packages build demo
	@$(MAKE) all
	@examples/demo $(BUILD)

test:
	@scripts/install-packages build demo test web
	@$(MAKE) node_modules
	@$(MAKE) all CMAKE_FLAGS="-DSTAVE_WERROR=ON"
	@$(MAKE) all BUILD=$(BUILD)-sanitized CMAKE_FLAGS="-DSTAVE_WERROR=ON -DSTAVE_SANITIZE=ON -DSTAVE_TESTS=ON"
	ctest --test-dir $(BUILD)-sanitized --output-on-failure
	STAVE_TEST_BUILD=$(BUILD) scripts/run-tests $(PYTHON) $(PYTEST_FLAGS)

# Longer checks, or ones that need root or a GPU: `make test-gpu` runs scripts/test-gpu, and so on.
test-%:
	STAVE_TEST_BUILD=$(BUILD) scripts/$@

bench:
	@scripts/install-packages build demo test web bench
	@$(MAKE) node_modules
	@$(MAKE) all
	$(PYTHON) -m bench --build $(BUILD) $(BENCH_FLAGS)

lint:
	@scripts/install-packages build demo test web lint
	@$(MAKE) node_modules
	@$(MAKE) all # for the generated headers
	@scripts/lint

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

clean:
	rm -rf $(BUILD) $(BUILD)-sanitized node_modules
