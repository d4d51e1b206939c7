# Tests that an edit to any file that affects generated code changes the compiler's fingerprint.
# CacheKey.ChangesWithTheCompiler tests that the fingerprint in turn changes the cache key.
#
# ROOT and SOURCES are what the build passes to cmake/fingerprint.cmake. CXX is the C++ compiler,
# and SCRATCH is a folder that the test may replace. Nothing is built, and only copies are edited.

cmake_minimum_required(VERSION 3.25)
include(${ROOT}/cmake/fingerprint.cmake)

set(copy ${SCRATCH}/copy)
set(output ${SCRATCH}/fingerprint.cc)
file(REMOVE_RECURSE ${SCRATCH})
stencild_with_headers(files ${ROOT} "${SOURCES}")

# Runs the script as the build does, and returns the fingerprint that it wrote.
function(run_script out_var root)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DSOURCES=${SOURCES}" -DOUTPUT=${output}
            -P ${ROOT}/cmake/fingerprint.cmake
    COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${output} text)
  string(REGEX MATCH "return \"([0-9a-f]+)\"" text "${text}")
  set(${out_var} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

# 1. The fingerprint covers all that the compiler is made of. The expected files are found in
# another way than the build's: by folder, and then by asking the preprocessor what they include.
# -nostdinc and -MG make it list the headers of other projects without reading them.
file(GLOB_RECURSE units RELATIVE ${ROOT}
  ${ROOT}/backends/*.cc ${ROOT}/base/values/*.cc ${ROOT}/compiler/*.cc ${ROOT}/ir/*.cc)
list(FILTER units EXCLUDE REGEX "^backends/reference/|^backends/fingerprint\\.cc$")
list(APPEND units ${SOURCES} proto/conversions.cc)
list(FILTER units INCLUDE REGEX "\\.cc$")
list(REMOVE_DUPLICATES units)
execute_process(
  COMMAND ${CXX} -std=c++20 -nostdinc -MM -MG -I. -Iinclude -DSTENCILD_CPU=1 ${units}
  WORKING_DIRECTORY ${ROOT}
  OUTPUT_VARIABLE rules
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \\\n]+\\.[a-z]+" expected "${rules}")
list(TRANSFORM expected REPLACE "^(stencild/v1/.*)\\.pb\\.h$" "proto/\\1.proto")
list(APPEND expected
  CMakeLists.txt cmake/targets.cmake compiler/CMakeLists.txt proto/stencild/v1/ir.proto)
list(REMOVE_DUPLICATES expected)
if(NOT "include/stencild/ir/program.h" IN_LIST expected)
  message(FATAL_ERROR "the preprocessor has not listed the project's headers:\n${rules}")
endif()
foreach(file IN LISTS expected)
  cmake_path(NORMAL_PATH file)
  if(EXISTS ${ROOT}/${file} AND NOT file IN_LIST files)
    message(SEND_ERROR "the fingerprint does not cover ${file}")
  endif()
endforeach()

# 2. The build computes the fingerprint again when one of those files changes.
run_script(original ${ROOT})
file(READ ${output}.d depfile)
foreach(file IN LISTS files)
  string(FIND "${depfile}" "/${file}" position)
  if(position EQUAL -1)
    message(SEND_ERROR "the depfile lacks ${file}")
  endif()
endforeach()

# 3. A copy of those files elsewhere has the same fingerprint.
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(COPY ${ROOT}/${file} DESTINATION ${copy}/${folder} NO_SOURCE_PERMISSIONS)
endforeach()
run_script(previous ${copy})
if(NOT previous STREQUAL original)
  message(SEND_ERROR "the fingerprint depends on where the project lies")
endif()

# 4. An edit to any of them changes it.
foreach(file IN LISTS files)
  file(APPEND ${copy}/${file} "\n")
  stencild_digest(edited ${copy} "${files}")
  if(edited STREQUAL previous)
    message(SEND_ERROR "an edit to ${file} does not change the fingerprint")
  endif()
  set(previous ${edited})
endforeach()
run_script(written ${copy})
if(NOT written STREQUAL edited)
  message(SEND_ERROR "the script does not write the digest of the files")
endif()

# 5. So does an edit to a new header in a new folder, once the compiler includes it.
file(APPEND ${copy}/compiler/compile.cc "#include \"elsewhere/new.h\"\n")
file(WRITE ${copy}/elsewhere/new.h "// before\n")
run_script(before ${copy})
file(WRITE ${copy}/elsewhere/new.h "// after\n")
run_script(after ${copy})
if(before STREQUAL after)
  message(SEND_ERROR "an edit to a new header does not change the fingerprint")
endif()

file(REMOVE_RECURSE ${SCRATCH})
