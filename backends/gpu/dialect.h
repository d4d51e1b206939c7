#ifndef STENCILD_BACKENDS_GPU_DIALECT_H_
#define STENCILD_BACKENDS_GPU_DIALECT_H_

#include "absl/strings/string_view.h"
#include "compiler/machine.h"

namespace stencild::backends::gpu {

// What stands around the name of one of C's math functions.
struct MathNames {
  absl::string_view prefix;
  // For floats.
  absl::string_view single_suffix;
};

// What sets one GPU language apart from another. All else is plain C++17.
struct Dialect {
  // Comes first, and defines these:
  //   i64 GroupIndex(), GroupCount()        of a one-dimensional grid
  //   int Thread0(), Thread1(), Thread2()   in the work group, from the fastest-varying extent
  //   void Barrier()
  //   f32 FromBits(u32), f64 FromBits(u64)
  //   u32 Opaque(u32)                       its argument, which the optimiser may not look through
  absl::string_view preamble;
  // Stands before a function that kernels call.
  absl::string_view function;
  // The head of the kernel $0, which takes the struct $1 as `$2`, with $3 threads in a work group.
  absl::string_view kernel;
  // Declares the array `shared` of $1 elements of the type $0, for the whole work group.
  absl::string_view shared_array;
  MathNames math;
  // Of a struct that a kernel takes by value.
  int most_parameter_bytes = 0;
  // Whether every device has f64. If not, a sum of f32 over a domain keeps its totals in f32.
  bool always_has_f64 = false;
  // The hardware that kernels in this language are scheduled for.
  compiler::Machine machine;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_DIALECT_H_
