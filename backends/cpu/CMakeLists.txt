find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
find_package(LLD CONFIG REQUIRED HINTS ${LLVM_INSTALL_PREFIX})

# Debian's LLVM folder has only a link to the library. It must stay off our search path, since it
# may also hold a libgomp.so.1 that is LLVM's own OpenMP runtime.
get_target_property(llvm_library LLVM LOCATION)
file(REAL_PATH ${llvm_library} llvm_library)
get_target_property(llvm_configurations LLVM IMPORTED_CONFIGURATIONS)
foreach(configuration IN LISTS llvm_configurations)
  set_target_properties(LLVM PROPERTIES IMPORTED_LOCATION_${configuration} ${llvm_library})
endforeach()

stencild_library(cpu
  SOURCES cpu.cc edges.cc instruction_emitter.cc interior.cc kernel_emitter.cc lanes.cc linker.cc
          memory.cc module.cc operators.cc parallel.cc power.cc prefetch.cc rows.cc streaming.cc
          window.cc
  PUBLIC stencild::compiler
  PRIVATE lldELF lldCommon LLVM)
target_include_directories(stencild_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
