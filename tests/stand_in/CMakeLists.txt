# The tests need NVIDIA's headers and NVRTC, from a toolkit or from the wheels that the Makefile
# installs. Neither the product nor the examples do.
file(GLOB wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13)
set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda ${wheels})
find_library(STENCILD_REAL_NVRTC libnvrtc.so.13 HINTS ${toolkits} PATH_SUFFIXES lib64 lib)
if(STENCILD_REAL_NVRTC)
  cmake_path(GET STENCILD_REAL_NVRTC PARENT_PATH libraries)
  find_path(STENCILD_CUDA_HEADERS cuda.h HINTS ${libraries}/.. ${toolkits} PATH_SUFFIXES include)
endif()

# All that a test of the CUDA backend has to link.
stencild_library(stand_in SOURCES select.cc PRIVATE ${CMAKE_DL_LIBS})

if(NOT STENCILD_CUDA_HEADERS OR NOT STENCILD_REAL_NVRTC)
  message(STATUS "CUDA 13 is missing, so its tests will fail; `make test` installs what they need")
  add_test(NAME CudaIsInstalledForTheTests COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()
file(CREATE_LINK ${STENCILD_REAL_NVRTC} ${CMAKE_CURRENT_BINARY_DIR}/real_nvrtc SYMBOLIC)

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${STENCILD_CUDA_HEADERS})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel.h prelude.inc)
file(READ kernel.h kernel)
file(READ prelude.inc prelude)
file(CONFIGURE OUTPUT stand_in_prelude.h @ONLY CONTENT [[
inline constexpr const char* kHostCompiler = "@CMAKE_CXX_COMPILER@";
inline constexpr const char* kPrelude = R"prelude(@kernel@@prelude@)prelude";
]])
stencild_library(stand_in_image SOURCES image.cc PUBLIC stencild::base cuda_headers)
target_include_directories(stencild_stand_in_image SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

function(stand_in_library name suffix)
  add_library(stand_in_${name} MODULE ${ARGN})
  stencild_configure(stand_in_${name})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX ${suffix})
  # The product calls these functions through types of its own, which have the same ABI as NVIDIA's.
  target_compile_options(stand_in_${name} PRIVATE
    -O1 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  target_link_libraries(stand_in_${name} PRIVATE stencild::stand_in_image)
  target_link_options(stand_in_${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed
    # A sanitizer's functions are in the program.
    $<$<CONFIG:Release>:LINKER:--no-undefined>)
  add_dependencies(stencild_stand_in stand_in_${name})
endfunction()

stand_in_library(nvrtc .so.13 nvrtc.cc)
stand_in_library(cuda .so.1 call.cc devices.cc grid.cc memory.cc modules.cc streams.cc traffic.cc)
target_link_libraries(stand_in_cuda PRIVATE stencild::runtime)
