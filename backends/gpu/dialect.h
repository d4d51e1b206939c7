#ifndef STENCILD_BACKENDS_GPU_DIALECT_H_
#define STENCILD_BACKENDS_GPU_DIALECT_H_

#include <string>

#include "absl/strings/string_view.h"
#include "compiler/machine.h"

namespace stencild::backends::gpu {

// How a language names C's math functions.
struct MathNames {
  absl::string_view prefix;
  // The suffix of the function for f32, such as the "f" of "expf".
  absl::string_view single_suffix;
  // The name, without the prefix, of the function for a power of f64.
  absl::string_view double_power = "pow";
};

// The parts of the generated text that differ between GPU languages. All the rest is plain C++17.
struct Dialect {
  // This text comes first, and must define these functions:
  //   i64 GroupIndex(), GroupCount()        the work group's index in the one-dimensional grid,
  //                                         and the number of work groups
  //   int Thread0(), Thread1(), Thread2()   the thread's index in its work group, from the
  //                                         fastest-varying extent
  //   void Barrier()                        waits for all threads of the work group
  //   f32 FromBits(u32), f64 FromBits(u64)  reinterpret bits as a float
  //   u32 Opaque(u32)                       returns its argument, hidden from the optimiser
  absl::string_view preamble;
  // If `math.double_power` is the dialect's own function, this returns its definition.
  std::string (*power_source)() = [] { return std::string(); };
  // If the dialect has a quicker division of f64 than its operator, this defines:
  //   f64 Divide(f64, f64, Doubt&)          divides, and notes it if the result may be wrong
  //   bool Doubt::Any()                     tells whether there is such a note
  absl::string_view division_source;
  // Declares the variable $1 of the type $0 in shared memory, for each of $2 threads. It ends with
  // the left side of an assignment to it. A dialect with a `division_source` must have this too.
  absl::string_view parked_variable;
  // The qualifiers of a function that kernels call.
  absl::string_view function;
  // The head of the kernel $0, which takes the struct $1 as `$2`, with $3 threads in a work group.
  // If $4 is not zero, its registers should leave room for that many work groups at once.
  absl::string_view kernel;
  // Declares the array `shared` of $1 elements of the type $0, for the whole work group.
  absl::string_view shared_array;
  MathNames math;
  // The size of the largest struct that a kernel can take by value.
  int most_parameter_bytes = 0;
  // The hardware that kernels in this language are scheduled for.
  compiler::Machine machine;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_DIALECT_H_
