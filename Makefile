# Each target installs what it lacks: system packages with apt-get, Python packages in $(VENV).
# docs/building.md describes the targets and variables.

PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
WERROR ?= OFF
CMAKE_FLAGS ?=
CHIPS ?= sm_80 sm_89 sm_90 sm_100 sm_121
FUZZ_SECONDS ?= 1200
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-14

JOBS := $(shell nproc)
VENV_PYTHON := $(abspath $(VENV))/bin/python
PYTEST_ASIDE := "$(VENV_PYTHON)" -m pytest -q -p no:cacheprovider
NEED := sh tools/need_packages.sh
CONFIGURE := cmake -G Ninja --log-level=WARNING -DTILEWRIGHT_WERROR=$(WERROR) $(CMAKE_FLAGS)
ON_STAND_IN := TILEWRIGHT_TEST_DEVICE=cuda:0 sh tools/with_stand_in.sh "$(BUILD)"
C_FILES = $(shell find examples include python src tests tools -name '*.[ch]' -o -name '*.inc' | sort)

export TILEWRIGHT_TEST_BUILD := $(abspath $(BUILD))

.PHONY: demo llama test test-big test-sim test-gpu bench bench-all beside-triton fuzz fuzz-front lint \
        format sanitize tsan test-install extension build emulators configure toolchain clean
.PHONY: fuzz-derivatives
.PHONY: bench-arrays public-names release-tool package test-packages test-aarch64 test-cutensor
.PRECIOUS: $(VENV)/has-%
.NOTPARALLEL:

demo: extension $(VENV)/has-demo
	"$(VENV_PYTHON)" -m tilewright examples/demo.py

llama: extension $(VENV)/has-llama
	"$(VENV_PYTHON)" -m tilewright examples/llama_with_liger.py

test: build emulators $(VENV)/has-test $(VENV)/apart-triton
	@$(NEED) libopenblas0 libopenblas64-0
	VIRTUAL_ENV="$(abspath $(VENV))" ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	@echo "Testing on the CPU, and meanwhile in the simulator"
	(TILEWRIGHT_SIMULATE=sm_80 $(PYTEST_ASIDE) && $(ON_STAND_IN) $(PYTEST_ASIDE) tests/python/arrays) \
	    > $(BUILD)/simulated.log 2>&1 & \
	"$(VENV_PYTHON)" -m pytest -q; on_cpu=$$?; \
	wait $$!; simulated=$$?; \
	cat $(BUILD)/simulated.log; \
	test $$on_cpu = 0 && test $$simulated = 0

test-big: build $(VENV)/has-test
	"$(VENV_PYTHON)" -m pytest -q -m big $(ARGS)
	$(ON_STAND_IN) "$(VENV_PYTHON)" -m pytest -q -m big tests/python/arrays $(ARGS)

# Its wheel is too large for `make test`.
test-cutensor: extension $(VENV)/has-test $(VENV)/apart-cutensor
	PYTHONPATH="$(abspath $(VENV))/apart-cutensor$${PYTHONPATH:+:$$PYTHONPATH}" \
	    "$(VENV_PYTHON)" -m pytest -q -rs tests/python/arrays/test_cutensor.py -k nvidia

test-sim: build $(VENV)/has-test
	export TILEWRIGHT_PTXAS="$$(echo "$(abspath $(VENV))"/lib/*/site-packages/nvidia/cu13/bin/ptxas)"; \
	for chip in $(CHIPS); do \
	    echo "Simulating $$chip"; \
	    TILEWRIGHT_SIMULATE=$$chip "$(VENV_PYTHON)" -m pytest -q $(ARGS) || exit; \
	done

test-gpu:
	$(PYTHON) tools/test_gpu.py --build $(BUILD)/gpu $(ARGS)

bench: extension $(VENV)/has-test
	@$(NEED) libopenblas0
	"$(VENV_PYTHON)" -m tilewright bench/speed.py --goal 1.0 --floor 0.4 $(ARGS)

bench-all: extension $(VENV)/has-bench $(VENV)/apart-libraries $(VENV)/apart-triton
	@$(NEED) libopenblas0
	PYTHON="$(VENV_PYTHON)" APART="$(abspath $(VENV))/apart" sh bench/all.sh $(BUILD)/bench

bench-arrays: extension $(VENV)/has-test
	@$(NEED) libopenblas0
	missed=0; for name in arrays sorting pool numerics; do \
	    "$(VENV_PYTHON)" bench/$$name.py || missed=1; \
	done; exit $$missed

beside-triton: build $(VENV)/has-test $(VENV)/apart-triton
	"$(VENV_PYTHON)" bench/beside_triton.py --triton $(VENV)/apart-triton $(ARGS)

fuzz: extension $(VENV)/has-demo
	TILEWRIGHT_VERIFY=1 TILEWRIGHT_CACHE_MB=0 PYTHONPATH=tests/python \
	    "$(VENV_PYTHON)" -m random_kernels --count 20000 --jobs $(JOBS) $(ARGS)

fuzz-derivatives: extension $(VENV)/has-test
	TILEWRIGHT_VERIFY=1 TILEWRIGHT_CACHE_MB=0 PYTHONPATH=tests/python \
	    "$(VENV_PYTHON)" -m random_derivatives $(ARGS)

fuzz-front:
	@$(NEED) cmake ninja-build g++ clang-14 libclang-rt-14-dev
	$(CONFIGURE) -B $(BUILD)/fuzz -DCMAKE_C_COMPILER=clang-14 -DTILEWRIGHT_CPU=OFF \
	    -DTILEWRIGHT_PYTHON=OFF -DTILEWRIGHT_SANITIZE=fuzzer-no-link,address,undefined
	cmake --build $(BUILD)/fuzz -j $(JOBS) --target fuzz_front
	sh tools/fuzz/run.sh $(BUILD)/fuzz/fuzz_front -max_total_time=$(FUZZ_SECONDS) $(ARGS)

lint: build $(VENV)/has-lint
	@$(NEED) $(CLANG_FORMAT) $(CLANG_TIDY)
	@$(CLANG_FORMAT) --dry-run -Werror $(C_FILES)
	"$(VENV_PYTHON)" -m ruff format --check
	"$(VENV_PYTHON)" -m ruff check
	"$(VENV_PYTHON)" -m mypy
	@echo $(filter %.c,$(C_FILES)) | xargs -n 1 -P $(JOBS) $(CLANG_TIDY) --quiet -p $(BUILD) \
	    --extra-arg=-fno-caret-diagnostics

format: $(VENV)/has-lint
	@$(NEED) $(CLANG_FORMAT)
	@$(CLANG_FORMAT) -i $(C_FILES)
	"$(VENV_PYTHON)" -m ruff format

sanitize: toolchain
	@$(NEED) libopenblas0
	$(CONFIGURE) -B $(BUILD)/sanitize -DTILEWRIGHT_PYTHON=OFF -DTILEWRIGHT_SANITIZE=address,undefined
	cmake --build $(BUILD)/sanitize -j $(JOBS)
	ctest --test-dir $(BUILD)/sanitize --output-on-failure -j $(JOBS)

# The sanitizer cannot see how OpenBLAS hands work to threads of its own, so it gets none.
tsan: toolchain
	@$(NEED) libopenblas0
	$(CONFIGURE) -B $(BUILD)/tsan -DTILEWRIGHT_PYTHON=OFF -DTILEWRIGHT_SANITIZE=thread \
	    -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1"
	cmake --build $(BUILD)/tsan -j $(JOBS) --target runtime_tests
	OPENBLAS_NUM_THREADS=1 TSAN_OPTIONS='suppressions="$(CURDIR)/tests/c/tsan_suppressions.txt"' \
	    ctest --test-dir $(BUILD)/tsan --output-on-failure -j $(JOBS) -R '^test_runtime_'

test-install: toolchain
	@$(NEED) git pkg-config
	$(CONFIGURE) -B $(BUILD)/library -DTILEWRIGHT_PYTHON=OFF -DTILEWRIGHT_TESTS=OFF
	cmake --build $(BUILD)/library -j $(JOBS)
	sh tests/install_c.sh $(BUILD)/library
	PYTHON="$(PYTHON)" sh tests/install.sh

public-names: build
	"$(VENV_PYTHON)" tools/public_names.py $(BUILD)

# Just the command, without LLVM or Python.
release-tool:
	@$(NEED) gcc libc6-dev cmake ninja-build libjson-c-dev git python3
	$(CONFIGURE) -B $(BUILD)/release-tool -DTILEWRIGHT_CPU=OFF -DTILEWRIGHT_PYTHON=OFF
	cmake --build $(BUILD)/release-tool -j $(JOBS) --target tilewright_command

package: release-tool
	$(BUILD)/release-tool/bin/tilewright release package $(ARGS)

test-packages: release-tool
	micromamba create --quiet --yes --prefix $(abspath $(BUILD))/actionlint -c conda-forge \
	    actionlint shellcheck
	micromamba run --prefix $(abspath $(BUILD))/actionlint actionlint
	sh tests/rehearse_release.sh $(BUILD)/release-tool/bin/tilewright

test-aarch64:
	@$(NEED) cmake ninja-build qemu-user g++-aarch64-linux-gnu
	sh tests/cross_aarch64.sh $(BUILD)/aarch64

# For the tests that run other processors' code.
emulators: toolchain
ifeq ($(shell uname -m)$(NO_APT),x86_64)
	@$(NEED) qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	$(CONFIGURE) -B $(BUILD)/neon -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
	    -DTILEWRIGHT_CPU=OFF -DTILEWRIGHT_PYTHON=OFF
	cmake --build $(BUILD)/neon -j $(JOBS) --target tilewright_runtime
endif

extension: configure
	cmake --build $(BUILD) -j $(JOBS) --target _native

build: configure
	cmake --build $(BUILD) -j $(JOBS)

configure: toolchain $(VENV)/has-checkout
	$(CONFIGURE) -B $(BUILD) -DPython_EXECUTABLE="$(VENV_PYTHON)"

toolchain:
	@$(NEED) g++ cmake ninja-build llvm-dev lld libcmocka-dev libjson-c-dev git python3-dev python3-venv

# Lets the environment import this checkout's package, so that edits need no reinstalling.
$(VENV)/has-checkout: | toolchain
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tilewright needs Python \
	3.11 or later: name one, as in `make PYTHON=python3.11`")'
	test -x "$(VENV_PYTHON)" || $(PYTHON) -m venv $(VENV)
	"$(VENV_PYTHON)" tools/link_checkout.py
	@touch $@

$(VENV)/has-%: $(wildcard requirements/*.txt) | $(VENV)/has-checkout
	@echo "Installing the Python packages of requirements/$*.txt in $(VENV)"
	"$(VENV_PYTHON)" -m pip install --quiet --disable-pip-version-check -r requirements/$*.txt
	@touch $@

# Packages that only some benchmarks and tests may see.
$(VENV)/apart-%: requirements/apart-%.txt | $(VENV)/has-checkout
	@echo "Installing the Python packages of $< in $@"
	rm -rf $@
	"$(VENV_PYTHON)" -m pip install --quiet --disable-pip-version-check --no-deps --target $@ -r $<

clean:
	rm -rf $(BUILD) python/tilewright/_native*.so
