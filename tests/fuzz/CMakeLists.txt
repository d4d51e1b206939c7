# `make fuzz` configures a build of its own with Clang, the sanitizers and STENCILD_FUZZ. Other
# builds only compile the targets, which keeps them from rotting.
option(STENCILD_FUZZ "Link the fuzz targets with libFuzzer" OFF)

stencild_library(fuzz_properties SOURCES properties.cc PUBLIC stencild::compiler)
stencild_executable(write_seeds SOURCES write_seeds.cc LINK stencild::random_programs)
set_target_properties(write_seeds PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(target parser_fuzzer decoder_fuzzer)
  if(STENCILD_FUZZ)
    stencild_executable(${target} SOURCES ${target}.cc LINK stencild::fuzz_properties)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    stencild_library(${target} SOURCES ${target}.cc PRIVATE stencild::fuzz_properties)
  endif()
endforeach()
