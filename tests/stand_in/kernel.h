// What a compiled kernel and the stand-in driver share. This text precedes the prelude, so it
// includes nothing.

#ifndef STENCILD_TESTS_STAND_IN_KERNEL_H_
#define STENCILD_TESTS_STAND_IN_KERNEL_H_

namespace stencild::stand_in {

struct Index {
  unsigned x, y, z;
};

// A module has one, which the driver sets for each thread in turn.
struct Registers {
  Index thread, group, threads, groups;
  void (*barrier)(int line);
  // A kernel that was compiled to count its traffic calls this before each load and store.
  void (*access)(unsigned long address, bool is_store);
};

// A module exports one for each kernel, named stand_in_ and the kernel's name.
struct Kernel {
  void (*run)(const void* parameters);
  unsigned long parameter_bytes;
  unsigned most_threads;
  Registers* registers;
  // The module's __shared__ variables.
  char* shared_start;
  char* shared_stop;
};

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_KERNEL_H_
