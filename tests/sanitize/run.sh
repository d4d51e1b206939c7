#!/usr/bin/env bash
# Builds and runs the C++ tests under sanitizers, with $1 jobs. The other arguments are `address`,
# for AddressSanitizer and UndefinedBehaviorSanitizer, and `thread`, for ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."
jobs=$1
shift

# These limit or measure a process's memory, and a sanitizer reserves terabytes of it.
memory_tests='Memory'

# build FOLDER TYPE SANITIZERS TARGET
build() {
  cmake -S . -B "$1" -G Ninja -DCMAKE_BUILD_TYPE="$2" \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -fsanitize=$3 -fno-sanitize-recover=all"
  cmake --build "$1" -j "$jobs" --target "$4"
}

# A report from a daemon or a worker need not fail its test, so all of them go to files.
reports=$(mktemp -d)
chmod 1777 "$reports"
trap 'rm -rf "$reports"' EXIT
export ASAN_OPTIONS=log_path=$reports/address:allocator_may_return_null=1
export UBSAN_OPTIONS=log_path=$reports/undefined:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/thread:ignore_noninstrumented_modules=1
export STENCILD_RANDOM_PROGRAMS=${STENCILD_RANDOM_PROGRAMS:-40}

status=0
for kind in "$@"; do
  case $kind in
    address)
      build build-asan Address address,undefined all
      ctest --test-dir build-asan -j "$jobs" --output-on-failure --no-tests=error \
        -E "$memory_tests" || status=1
      ;;
    thread)
      build build-tsan Thread thread threaded_tests
      ctest --test-dir build-tsan -j "$jobs" --output-on-failure --no-tests=error \
        -E "$memory_tests|_NOT_BUILT|/x86-64|Demo" -LE aarch64 || status=1
      ;;
    *) echo "$kind is neither address nor thread" >&2; exit 2 ;;
  esac
done

for report in "$reports"/*; do
  [ -e "$report" ] || break
  cat "$report"
  status=1
done
exit $status
