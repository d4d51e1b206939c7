# Every target installs and builds what it needs. `make help` lists them.

INSTALL_PACKAGES ?= yes
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
SANITIZERS ?= address thread

# This lets ccache share object files between builds in different folders.
export CCACHE_BASEDIR ?= $(CURDIR)

VENV := $(CURDIR)/.venv
# These folders hold all the sources. They are listed so that this also works outside a git
# checkout.
FOLDERS := backends base bench cache client compiler examples include ir proto rpc runtime server tests
CPP_FILES = $(shell find $(FOLDERS) -name '*.cc' -o -name '*.c' -o -name '*.cpp' \
              -o -name '*.h' -o -name '*.proto')
SPEED_PARTS := $(addprefix bench-,cpu numpy small tune hit call sharing replay start model cells nodes)
PACKAGE_GROUPS := $(addsuffix -packages,product build emulation lint fuzz package deploy)
DEPLOY_TOOLS := $(CURDIR)/build-tools
SYCL_TOOLCHAIN ?= $(CURDIR)/build-sycl
CONDA_ENV ?= $(CURDIR)/build-conda
IN_CONDA = scripts/in-conda.sh $(abspath $(CONDA_ENV))
CONDA_BUILD_FLAGS = -C build-dir=build-wheel -C build.tool-args=-j$(JOBS) \
                    -C cmake.define.STENCILD_STATIC_LLVM=ON

# The targets share build/, and Ninja and CTest use every core by themselves.
.NOTPARALLEL:
.PHONY: build demo venv test lint format bench wave fuzz conformance gpu-bundle clean help
.PHONY: sanitize stress test-sycl test-deploy package deb wheel conda
.PHONY: $(SPEED_PARTS) bench-speed bench-tools bench-compile bench-traffic bench-gpu
.PHONY: bench-cartesian bench-jobs bench-service
.PHONY: $(PACKAGE_GROUPS) configure-python configure-cuda

build: build/build.ninja ## Build the daemon, stencilctl and the C++ tests in build/
	cmake --build build -j $(JOBS)

demo: build/build.ninja ## Compile, cache and run an example, then a job; needs no Python
	cmake --build build -j $(JOBS) --target stencild stencilctl stencild_demo stencild_job_demo
	build/bin/stencild_demo
	@echo
	build/bin/stencild_job_demo

venv: configure-python configure-cuda ## Make .venv, with the package, GT4Py and ICON4Py
	cmake --build build -j $(JOBS) --target stencild_python stencild_stand_in
	ln -sf ../../build/bin/stencild ../../build/bin/stencilctl $(VENV)/bin/

test: emulation-packages venv build ## Run the C++ and Python tests
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error
	$(VENV)/bin/pytest -q
	$(VENV)/bin/pytest -q tests/service

sanitize: emulation-packages fuzz-packages configure-cuda ## Run the C++ tests under ASan, UBSan and TSan
	tests/sanitize/run.sh $(JOBS) $(SANITIZERS)

stress: venv build ## Run the long forms of the tests of the service's faults
	STENCILD_TEST_LARGE=1 ctest --test-dir build -R ThreeGibibytes --output-on-failure --no-tests=error
	$(VENV)/bin/pytest -q --stress tests/service/test_faults.py tests/service/test_tiers.py

test-sycl: $(SYCL_TOOLCHAIN) venv build ## Run the SYCL backend; installs 3.4 GB under Intel's licence
	tests/sycl.sh $(abspath $(SYCL_TOOLCHAIN)) $(JOBS)

test-deploy: venv $(addprefix $(VENV)/installed-,deploy model) package deploy-packages $(DEPLOY_TOOLS) ## Try the packages and deploy/; needs root
	PATH=$$PATH:$(DEPLOY_TOOLS)/bin CONDA_ENV=$(abspath $(CONDA_ENV)) \
	  $(VENV)/bin/pytest -q tests/service/deploy $(PYTEST_FLAGS)

package: deb wheel ## Build the Debian package and the wheel in dist/

deb: product-packages package-packages
	cmake -S . -B build-deb -G Ninja -DCMAKE_INSTALL_PREFIX=/usr -DSTENCILD_TESTS=OFF $(CMAKE_FLAGS)
	cmake --build build-deb -j $(JOBS) --target package
	mkdir -p dist && mv build-deb/*.deb dist/

# These two share a build folder, and pass it the same options.
wheel: ## Build the wheel alone; needs conda but no root
	rm -f build-wheel/*.whl dist/*.whl && mkdir -p dist
	$(IN_CONDA) python -m pip wheel $(CONDA_BUILD_FLAGS) --no-deps --wheel-dir build-wheel .
	$(IN_CONDA) python scripts/bundle_wheel.py build-wheel/*.whl dist

conda: ## Build without root, and install into the conda environment CONDA_ENV
	$(IN_CONDA) python -m pip install $(CONDA_BUILD_FLAGS) .
	$(IN_CONDA) cmake --install build-wheel --component system --prefix $(abspath $(CONDA_ENV))
	@echo "To use it, activate the conda environment $(abspath $(CONDA_ENV))."

# clang-tidy reads the generated headers, which the build makes.
lint: lint-packages venv ## Check format, lints and types
	clang-format-22 --dry-run --Werror $(CPP_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	printf '%s\n' $(filter %.cc,$(CPP_FILES)) | xargs -n 1 -P $(JOBS) \
	  clang-tidy-22 --quiet -p build --removed-arg=-includeprecompiled.h --extra-arg=-Wthread-safety

format: lint-packages $(VENV)/installed-dev ## Rewrite the sources in the project's format
	clang-format-22 -i $(CPP_FILES)
	$(VENV)/bin/ruff check --select I --fix
	$(VENV)/bin/ruff format

bench: bench-speed bench-cartesian bench-compile bench-traffic bench-jobs bench-service ## Run the next six; BENCH_FLAGS=--help lists one's options

bench-speed: bench-tools ## Measure against gtfn and DaCe; bench-PART runs one part
	$(VENV)/bin/python -m bench.speed $(BENCH_FLAGS)

$(SPEED_PARTS): bench-%: bench-tools
	$(VENV)/bin/python -m bench.speed --parts $* $(BENCH_FLAGS)

bench-tools: venv $(VENV)/installed-model
	cmake --build build -j $(JOBS) --target stencild_triad

bench-cartesian: venv ## Measure GTScript stencils against GT4Py's Cartesian backends
	PATH=$(VENV)/bin:$$PATH python -m bench.cartesian $(BENCH_FLAGS)

bench-compile: venv ## Measure compilation for a GPU; needs none
	STENCILD_NVRTC=$${STENCILD_NVRTC:-$$(readlink build/tests/stand_in/real_nvrtc)} \
	  $(VENV)/bin/python -m bench.gpu_compile $(BENCH_FLAGS)

bench-traffic: venv ## Count the bytes that the kernels would move on a GPU; needs none
	$(VENV)/bin/python -O -m bench.gpu_traffic $(BENCH_FLAGS)

bench-gpu: venv ## Measure against gtfn and DaCe on a GPU; needs CuPy in .venv
	PATH=$(VENV)/bin:$$PATH python -O -m bench.gpu_run $(BENCH_FLAGS)

bench-jobs: venv ## Measure the memory, time and transfers of jobs
	cmake --build build -j $(JOBS) --target stencild_transfers
	$(VENV)/bin/python -m bench.jobs $(BENCH_FLAGS)

bench-service: venv ## Measure the rate of cache hits, and their time in a large cache
	cmake --build build -j $(JOBS) --target stencild_hits
	$(VENV)/bin/python -m bench.service $(BENCH_FLAGS)

wave: venv $(VENV)/installed-model ## Run ICON4Py's dynamical core; WAVE_FLAGS=--help lists the options
	GT4PY_BUILD_JOBS_MODE=thread $(VENV)/bin/python -O examples/baroclinic_wave.py $(WAVE_FLAGS)

fuzz: build-packages fuzz-packages ## Fuzz the parser and the decoder, FUZZ_SECONDS each
	tests/fuzz/run.sh $(FUZZ_SECONDS)

conformance: venv $(VENV)/installed-conformance ## Run the tests of GT4PY=DIR and ICON4PY=DIR
	GT4PY='$(GT4PY)' ICON4PY='$(ICON4PY)' tests/conformance/run.sh $(PYTEST_FLAGS)

gpu-bundle: venv $(VENV)/installed-model ## Pack the tests and benchmark for a GPU host
	tests/gpu_bundle/pack.sh $(VENV)/bin/python $(JOBS) $(CMAKE_FLAGS)

clean: ## Remove the builds and .venv, but not the peers' builds in build-peers/
	rm -rf build $(addprefix build-,asan conda deb fuzz gpu release sycl tsan wheel) dist $(DEPLOY_TOOLS) $(VENV)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' Makefile

$(PACKAGE_GROUPS):
	@[ "$(INSTALL_PACKAGES)" != yes ] || scripts/install-packages.sh $(@:-packages=)

build/build.ninja: | build-packages
	cmake -S . -B build -G Ninja $(CMAKE_FLAGS)

# The Python extension module is built in build/ with everything else, so that nothing is compiled
# twice. A .pth file makes .venv import the package from there.
configure-python: build/build.ninja $(VENV)/installed-dev
	@grep -qx 'STENCILD_PYTHON:BOOL=ON' build/CMakeCache.txt || \
	  cmake -B build -DSTENCILD_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/bin/python
	@for site in $(VENV)/lib/python*/site-packages; do \
	  echo $(CURDIR)/build/python > $$site/stencild.pth; done

# Without a CUDA toolkit, the tests take NVIDIA's headers and NVRTC from its wheels.
configure-cuda: build/build.ninja
	@if grep -qE '^STENCILD_(REAL_NVRTC|CUDA_HEADERS):.*-NOTFOUND' build/CMakeCache.txt; then \
	  $(MAKE) $(VENV)/installed-cuda && cmake -B build; fi

# Debian packages neither Helm nor a current Docker Compose, so they come from conda-forge.
$(DEPLOY_TOOLS):
	{ command -v helm && command -v docker-compose; } >/dev/null || \
	  micromamba create --yes --quiet --prefix $@ --channel conda-forge kubernetes-helm docker-compose

$(SYCL_TOOLCHAIN):
	@echo "This installs Intel's oneAPI DPC++ compiler and its OpenCL runtime for CPUs in $@."
	@echo "They take 3.4 GB, and are under Intel's own licence, which is not open source."
	micromamba create --yes --quiet --prefix $@ --channel conda-forge \
	  dpcpp_linux-64=2025.3.2 intel-opencl-rt=2025.3.2

$(VENV)/pyvenv.cfg:
	python=$$(scripts/find-python.sh) && "$$python" -m venv $(VENV)

# Installs one of pyproject.toml's dependency groups.
$(VENV)/installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet 'pip>=25.1'
	$(VENV)/bin/python -m pip install --quiet --group $*
	touch $@
