#!/usr/bin/env bash
# Runs GT4Py's and ICON4Py's own tests on stencild, from checkouts of theirs. `make conformance`
# calls this with $GT4PY and $ICON4PY, either of which may be empty. Arguments go to pytest.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
bin=$here/../../.venv/bin

if [ -z "${GT4PY:-}${ICON4PY:-}" ]; then
  echo "Name a checkout or two: make conformance GT4PY=DIR ICON4PY=DIR" >&2
  exit 2
fi
require() {
  [ -z "$2" ] || [ -d "$2/$3" ] || { echo "$1=$2 has no folder $3" >&2; exit 2; }
}
require GT4PY "${GT4PY:-}" tests/next_tests/integration_tests
require ICON4PY "${ICON4PY:-}" model/testing

unset STENCILD_ADDRESS
STENCILD_CACHE_DIR=$(mktemp -d)
trap '"$bin/stencilctl" stop >/dev/null; rm -rf "$STENCILD_CACHE_DIR"' EXIT
export STENCILD_CACHE_DIR GT4PY_BUILD_JOBS_MODE=serial

# The checkout's sources go before the installed release, so that its tests match them.
gt4py() (
  cd "$GT4PY" || exit
  PYTHONPATH=$here:$PWD/src "$bin/pytest" -q -p no:cacheprovider -p gt4py_plugin \
    tests/next_tests/integration_tests \
    --ignore tests/next_tests/integration_tests/feature_tests/dace_tests "$@"
)

icon4py() (
  cd "$ICON4PY" || exit
  PYTHONPATH=$(find "$PWD/model" -type d -name src -printf '%p:')
  export PYTHONPATH=${PYTHONPATH%:}
  mapfile -t folders < <(find model -type d -name stencil_tests | sort)
  status=0
  "$bin/pytest" -q -p no:cacheprovider --backend stencild.gt4py:cpu --datatest-skip \
    --benchmark-disable "${folders[@]}" "$@" || status=1
  "$bin/pytest" -q -p no:cacheprovider "$here/test_icon4py_programs.py" "$@" || status=1
  exit $status
)

status=0
[ -z "${GT4PY:-}" ] || gt4py "$@" || status=1
[ -z "${ICON4PY:-}" ] || icon4py "$@" || status=1
exit $status
