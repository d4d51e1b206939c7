// Finds the interior: the part of a kernel's range in which the vector loop needs no masks. The
// tests are emitted as code and made as the kernel runs. They are what keeps the unmasked code
// within the buffers.
//
// For `out[k] = a[k + 1]` on [0, 12), with 4 lanes and an `a` that holds [0, 12):
//
//   Vector at 0:  loads a[1:5]      in the interior
//   Vector at 4:  loads a[5:9]      in the interior
//   Vector at 8:  loads a[9:13]     would leave the buffer, so it runs with masks

#ifndef STENCILD_BACKENDS_CPU_LOOPS_INTERIOR_H_
#define STENCILD_BACKENDS_CPU_LOOPS_INTERIOR_H_

#include <map>
#include <utility>

#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/memory.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// Returns the interior of `range`: the whole vectors, counted from its start, in which no vector
// load leaves its buffer's range. It is empty if a buffer lacks some of `levels`, the sweep's
// range, and is loaded at a coordinate for which Memory::IsOwnLevel() holds.
Range WholeVectors(Module& module, const compiler::Kernel& kernel, const Memory& memory,
                   Range range, Range levels, int lanes);

// Emits a vector loop over `range`. It visits `interior` first, whose vectors need no masks. `body`
// gets the coordinate of the first lane.
void ForEachVector(Module& module, Range range, Range interior, int lanes,
                   absl::FunctionRef<void(LLVMValueRef, Lanes::Loads)> body);

// Finds the interior of a kernel whose vector loop lies inside other loops. When levels are
// contiguous, the vector loop runs along a column, and the rows of any other layout are treated
// alike. Columns are short, so a second loop for their ends would be expensive. Instead, a load may
// reach past the end of its column into the next one, since those lanes are not stored. That is
// safe in the inner columns, which are all but the first and last few of a buffer.
class InnerColumns {
 public:
  // Emits the part of the test that is the same for all columns. `range` is the vector loop's.
  InnerColumns(Module& module, const compiler::Kernel& kernel, const Memory& memory,
               const Emitted& emitted, Range range, int lanes);

  // Emits the test of whether the current column is an inner one, and so may use
  // Lanes::Loads::kUnclamped.
  LLVMValueRef Holds(const Emitted& emitted) const;

  // For each distance of a displaced load, the range of its values for which some such load stays
  // in its buffer. Unlike other ranges, these include their `stop`.
  const std::map<compiler::Value, Range>& distances() const { return distances_; }

 private:
  void FindDistances(const compiler::Kernel& kernel, const Memory& memory, Range range);

  Module& module_;
  std::map<compiler::Value, Range> distances_;
  // For each coordinate that is fixed in a column, the range that all its loads allow. The key
  // starts with the coordinate's depth, so that the tests of outer loops can be hoisted.
  std::map<std::pair<int, compiler::Value>, Range> allowed_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LOOPS_INTERIOR_H_
