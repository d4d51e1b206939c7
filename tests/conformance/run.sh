#!/usr/bin/env bash
# Runs GT4Py's and ICON4Py's own tests on stencild. $GT4PY and $ICON4PY name checkouts of those
# projects, and either may be empty. $BACKEND and $SUITES are optional, and the arguments are passed
# to pytest. `make conformance` calls this script.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
bin=$here/../../.venv/bin
stand_ins=$here/../../build/tests/stand_in
export BACKEND=${BACKEND:-cpu}
suites=${SUITES:-gt4py cartesian stencils programs}

if [ -z "${GT4PY:-}${ICON4PY:-}" ]; then
  echo "Name a checkout or two: make conformance GT4PY=DIR ICON4PY=DIR" >&2
  exit 2
fi
require() {
  [ -z "$2" ] || [ -d "$2/$3" ] || { echo "$1=$2 has no folder $3" >&2; exit 2; }
}
require GT4PY "${GT4PY:-}" tests/next_tests/integration_tests
require ICON4PY "${ICON4PY:-}" model/testing

case $BACKEND in
  cpu) backend=stencild.gt4py:cpu cartesian_backend=stencild:cpu ;;
  cuda)
    backend=emulated:gpu cartesian_backend=stencild:emulated
    unset CUDA_VISIBLE_DEVICES
    export STENCILD_CUDA_DRIVER=$stand_ins/libcuda.so.1 STENCILD_NVRTC=$stand_ins/libnvrtc.so.13
    export STAND_IN_ALL_MANAGED=1
    ;;
  *) echo "BACKEND=$BACKEND is neither cpu nor cuda" >&2; exit 2 ;;
esac
for suite in $suites; do
  case $suite in
    gt4py | cartesian | stencils | programs) ;;
    *) echo "SUITES names $suite, which is none of gt4py, cartesian, stencils and programs" >&2; exit 2 ;;
  esac
done

unset STENCILD_ADDRESS
STENCILD_CACHE_DIR=$(mktemp -d)
trap '"$bin/stencilctl" stop >/dev/null; rm -rf "$STENCILD_CACHE_DIR"' EXIT
export STENCILD_CACHE_DIR GT4PY_BUILD_JOBS_MODE=serial

# The checkout's sources take precedence over the installed release, so that they match its tests.
gt4py() (
  [ -n "${GT4PY:-}" ] || exit 0
  cd "$GT4PY" || exit
  PYTHONPATH=$here:$PWD/src "$bin/pytest" -q -p no:cacheprovider -p gt4py_plugin \
    --stencild-backend "$backend" tests/next_tests/integration_tests \
    --ignore tests/next_tests/integration_tests/feature_tests/dace_tests "$@"
)

cartesian() (
  [ -n "${GT4PY:-}" ] || exit 0
  cd "$GT4PY" || exit
  PYTHONPATH=$here:$PWD/src GT_CACHE_ROOT=$STENCILD_CACHE_DIR "$bin/pytest" -q -p no:cacheprovider \
    -p cartesian_plugin --stencild-backend "$cartesian_backend" \
    tests/cartesian_tests/integration_tests "$@"
)

enter_icon4py() {
  [ -n "${ICON4PY:-}" ] || exit 0
  cd "$ICON4PY" || exit
  PYTHONPATH=$(find "$PWD/model" -type d -name src -printf '%p:')$here
  export PYTHONPATH
}

stencils() (
  enter_icon4py
  mapfile -t folders < <(find model -type d -name stencil_tests | sort)
  "$bin/pytest" -q -p no:cacheprovider --backend "$backend" --datatest-skip \
    --benchmark-disable "${folders[@]}" "$@"
)

programs() (
  enter_icon4py
  if [ "$BACKEND" = cuda ]; then
    # This suite only compiles, so it can use the real NVRTC. The daemon must restart to load that.
    "$bin/stencilctl" stop >/dev/null
    STENCILD_NVRTC=$(readlink "$stand_ins/real_nvrtc") || exit
  fi
  "$bin/pytest" -q -p no:cacheprovider "$here/test_icon4py_programs.py" "$@"
)

status=0
for suite in $suites; do "$suite" "$@" || status=1; done
exit $status
