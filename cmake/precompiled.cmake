# Precompiles precompiled.h. CMake's own support demands equal flags of all that share a header.
# GCC takes the first form along the include path that suits a file, and otherwise reads the text.

function(stencild_precompile form)
  set(folder ${PROJECT_BINARY_DIR}/precompiled/${form})
  file(MAKE_DIRECTORY ${folder})
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  get_target_property(abseil absl::base INTERFACE_INCLUDE_DIRECTORIES)
  set(includes ${abseil} ${Protobuf_INCLUDE_DIRS} ${GTEST_INCLUDES})
  list(REMOVE_ITEM includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM includes PREPEND -isystem)
  # The header is used only where the macros that it tests are the same.
  get_property(definitions TARGET protobuf::libprotobuf PROPERTY INTERFACE_COMPILE_DEFINITIONS)
  list(TRANSFORM definitions PREPEND -D)
  add_custom_command(
    OUTPUT ${folder}/precompiled.h.gch
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fPIC -pthread -ffp-contract=off ${flags} ${ARGN}
            ${definitions} ${includes}
            -MD -MF ${folder}/depends -MT ${folder}/precompiled.h.gch
            -x c++-header ${PROJECT_SOURCE_DIR}/cmake/precompiled.h -o ${folder}/precompiled.h.gch
    DEPFILE ${folder}/depends
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(precompiled_${form} DEPENDS ${folder}/precompiled.h.gch)
endfunction()

function(stencild_use_precompiled target form)
  if(TARGET precompiled_${form})
    add_dependencies(${target} precompiled_${form})
    target_include_directories(${target} BEFORE PRIVATE ${PROJECT_BINARY_DIR}/precompiled/${form})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake)
    target_compile_definitions(${target} PRIVATE
      $<TARGET_PROPERTY:protobuf::libprotobuf,INTERFACE_COMPILE_DEFINITIONS>)
    target_compile_options(${target} PRIVATE -fPIC -pthread -includeprecompiled.h)
    # It would add -fPIE to an executable's files, which the header does not suit.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  endif()
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE STREQUAL Release)
  stencild_precompile(product)
  if(STENCILD_DAEMON AND STENCILD_TESTS)
    find_package(GTest CONFIG REQUIRED)
    get_target_property(GTEST_INCLUDES GTest::gmock INTERFACE_INCLUDE_DIRECTORIES)
    stencild_precompile(test -O0 $<TARGET_PROPERTY:GTest::gmock,INTERFACE_COMPILE_OPTIONS>)
  endif()
endif()
