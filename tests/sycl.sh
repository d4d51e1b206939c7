#!/usr/bin/env bash
# Runs the tests of the SYCL backend with the conda environment in $1, on $2 cores.
set -euo pipefail
cd "$(dirname "$0")/.."
toolchain=$1
jobs=$2

export STENCILD_TEST_SYCL=1
export STENCILD_SYCL_COMPILER=$toolchain/bin/icpx
export LD_LIBRARY_PATH=$toolchain/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-$toolchain/etc/OpenCL/vendors}
"$toolchain/bin/sycl-ls"

seq 0 $((jobs - 1)) | xargs -P "$jobs" -I {} env GTEST_TOTAL_SHARDS="$jobs" GTEST_SHARD_INDEX={} \
  build/tests/backends_test --gtest_filter='*/sycl'
STENCILD_RANDOM_PROGRAMS=${STENCILD_RANDOM_PROGRAMS:-8} build/tests/random_test --gtest_filter='*WithSycl'
.venv/bin/pytest -q tests/client/python/with_sycl
