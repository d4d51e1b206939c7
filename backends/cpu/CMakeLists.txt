find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
find_package(LLD CONFIG REQUIRED HINTS ${LLVM_INSTALL_PREFIX})

stencild_library(cpu
  SOURCES cpu.cc kernel_emitter.cc linker.cc memory.cc module.cc operators.cc
  PUBLIC stencild::compiler
  PRIVATE lldELF lldCommon LLVM)
target_include_directories(stencild_cpu SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${LLD_INCLUDE_DIRS})
