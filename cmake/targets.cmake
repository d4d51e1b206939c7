# The three kinds of target in this project, with the flags that they share.

include(${CMAKE_CURRENT_LIST_DIR}/precompiled.cmake)

function(stencild_configure target)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # Contraction would make the reference's arithmetic depend on the host compiler.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off
    $<$<BOOL:${STENCILD_WERROR}>:-Werror>)
endfunction()

# stencild_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines stencild::NAME.
function(stencild_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(stencild_${name} STATIC ${ARG_SOURCES})
  add_library(stencild::${name} ALIAS stencild_${name})
  set_target_properties(stencild_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(stencild_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  stencild_configure(stencild_${name})
  stencild_use_precompiled(stencild_${name} product)
endfunction()

# stencild_executable(NAME SOURCES ... LINK ...) builds bin/NAME.
function(stencild_executable name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  stencild_configure(${name})
  stencild_use_precompiled(${name} product)
endfunction()

# stencild_test(NAME SOURCES ... LINK ...) builds tests/NAME and registers its cases with CTest.
function(stencild_test name)
  stencild_executable(${name} ${ARGN} GTest::gmock GTest::gtest_main)
  # Optimising GoogleTest's macros takes longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  stencild_use_precompiled(${name} test)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()
