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

set(llvm LLVM)
if(STENCILD_STATIC_LLVM)
  # LLD refers to every target, because it can link bitcode.
  llvm_map_components_to_libnames(llvm ${LLVM_TARGETS_TO_BUILD} dtlto lto option passes)
  foreach(library IN ITEMS lldCommon lldELF)
    get_target_property(links ${library} INTERFACE_LINK_LIBRARIES)
    list(REMOVE_ITEM links LLVM)
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${links};${llvm}")
  endforeach()
endif()

stencild_library(cpu
  SOURCES cpu.cc llvm/linker.cc llvm/module.cc llvm/parallel.cc loops/edges.cc loops/extremum.cc
          loops/flatten.cc loops/instruction_emitter.cc loops/interior.cc loops/kernel_arguments.cc
          loops/kernel_emitter.cc loops/lanes.cc loops/presence.cc loops/rows.cc math/exponential.cc
          math/functions.cc math/library.cc math/logarithm.cc math/operators.cc math/power.cc
          math/real.cc math/special.cc math/trigonometry.cc memory/memory.cc memory/prefetch.cc
          memory/streamable.cc memory/streamed_columns.cc memory/streaming.cc
          memory/transposed_blocks.cc memory/window.cc memory/wrap.cc
  PUBLIC stencild::compiler
  PRIVATE lldELF lldCommon ${llvm})
target_include_directories(stencild_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
