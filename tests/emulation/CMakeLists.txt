stencild_library(emulation
  SOURCES forwarding.cc test_target.cc
  PUBLIC stencild::ir
  PRIVATE stencild::backends stencild::cpu stencild::runtime)
target_include_directories(stencild_emulation SYSTEM PRIVATE
  $<TARGET_PROPERTY:stencild_cpu,INCLUDE_DIRECTORIES>)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# Runs the CPU's share of the backends' tests, and some random programs, on `target`. It leaves out
# most of those with large programs or arrays, which take long.
function(test_on target first_seed)
  add_test(NAME Backends/${target}
    COMMAND backends_test --gtest_filter=*/cpu:Cpu.Gives*:MathFunctions/*:LongColumns/*.AScan*:Branches.Nest*:OffsetFields.*-Column.Takes*)
  add_test(NAME RandomPrograms/${target} COMMAND random_test --gtest_filter=*OnTheCpu)
  set(variables STENCILD_TEST_TARGET=${target} ${ARGN})
  set_property(TEST Backends/${target} RandomPrograms/${target} PROPERTY ENVIRONMENT
    ${variables} STENCILD_RANDOM_SEED=${first_seed} STENCILD_RANDOM_PROGRAMS=50)
  set_tests_properties(Backends/${target} RandomPrograms/${target} PROPERTIES TIMEOUT 300)
endfunction()

test_on(x86-64-v4-on-avx2 1000)

# A test builds the guest, so that only the tests need the cross compiler. It takes Abseil's
# headers, which suit any architecture, from this one's.
set(guest ${CMAKE_CURRENT_BINARY_DIR}/aarch64_guest)
find_path(STENCILD_ABSEIL_HEADERS absl/strings/string_view.h REQUIRED HINTS ${absl_DIR}/../../../include)
add_test(NAME BuildTheAArch64Guest
  COMMAND aarch64-linux-gnu-g++ -std=c++20 -I. -Iinclude -idirafter ${STENCILD_ABSEIL_HEADERS}
          -static-libstdc++ tests/emulation/guest.cc runtime/cpu/host.cc -o ${guest}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(BuildTheAArch64Guest PROPERTIES FIXTURES_SETUP guest LABELS aarch64)

# `processor` is QEMU's, and `target` must be the default on it.
function(test_on_aarch64 target processor first_seed)
  set(qemu qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ${processor} ${guest})
  add_test(NAME HostTarget/${target} COMMAND ${qemu} --target)
  set_tests_properties(HostTarget/${target} PROPERTIES PASS_REGULAR_EXPRESSION "^${target}\n")
  list(JOIN qemu "' '" command)
  test_on(${target} ${first_seed} "STENCILD_TEST_GUEST='${command}'")
  set_tests_properties(HostTarget/${target} Backends/${target} RandomPrograms/${target}
    PROPERTIES FIXTURES_REQUIRED guest LABELS aarch64)
endfunction()

# The Cortex-A53 has ARMv8.0 alone. Debian's QEMU knows no Neoverse V2, but "max" has its
# instructions.
test_on_aarch64(armv8-a cortex-a53 2000)
test_on_aarch64(neoverse-v2 max,sve-default-vector-length=16 3000)
