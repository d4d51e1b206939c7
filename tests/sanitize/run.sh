#!/usr/bin/env bash
# Builds and runs the C++ tests under sanitizers, with $1 jobs. The other arguments are `address`,
# for AddressSanitizer and UndefinedBehaviorSanitizer, and `thread`, for ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."
jobs=$1
shift

# The first kind of test limits or measures a process's memory, and a sanitizer reserves terabytes of
# it. The second expects the thread binding of GCC's OpenMP, and Clang links another.
excluded='Memory|WithoutPinningTheDaemon'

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
# Some tests crash a worker on purpose, and expect it to die of that signal.
export ASAN_OPTIONS=log_path=$reports/address:allocator_may_return_null=1:handle_segv=0
export LSAN_OPTIONS=suppressions=$PWD/tests/sanitize/leaks.supp:print_suppressions=0
export UBSAN_OPTIONS=log_path=$reports/undefined:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/thread:ignore_noninstrumented_modules=1

status=0
for kind in "$@"; do
  case $kind in
    address)
      build build-asan Address address,undefined all
      ctest --test-dir build-asan -j "$jobs" --output-on-failure --no-tests=error \
        -E "$excluded" || status=1
      ;;
    thread)
      build build-tsan Thread thread threaded_tests
      # Archer tells ThreadSanitizer how OpenMP synchronises its threads. One test starts threads
      # after a fork, which ThreadSanitizer does not support.
      OMP_TOOL_LIBRARIES=$(clang-22 -print-file-name=libarcher.so) \
        ctest --test-dir build-tsan -j "$jobs" --output-on-failure --no-tests=error \
        -E "$excluded|_NOT_BUILT|/x86-64|Demo|InTheChildOfAProcess" -LE aarch64 || status=1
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
