// Where a kernel's vector loop can do without masks. These tests, made as the kernel runs, are what
// keeps its fast code within the buffers.

#ifndef STENCILD_BACKENDS_CPU_INTERIOR_H_
#define STENCILD_BACKENDS_CPU_INTERIOR_H_

#include <map>
#include <utility>

#include "backends/cpu/memory.h"
#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// The whole vectors of `range`, counted from its start, in which no whole-vector load leaves its
// buffer's range.
Range WholeVectors(Module& module, const compiler::Kernel& kernel, const Memory& memory,
                   Range range, int lanes);

// For a vector loop that is the innermost of several. A run of it is called a column here, as it is
// where the levels are contiguous. Columns are short, so a second loop for their ends would cost
// much. Instead, a load may reach past the end of its column into the next, since the lanes there
// do not matter. That is safe in all but the first and last few columns of a buffer.
class InnerColumns {
 public:
  // Emits what is the same for all columns, whose range is `range`.
  InnerColumns(Module& module, const compiler::Kernel& kernel, const Memory& memory,
               const Emitted& emitted, Range range, int lanes);

  // Whether the column of `emitted` may use Lanes::Loads::kUnclamped.
  LLVMValueRef Holds(const Emitted& emitted) const;

  // For each distance of a displaced load, the values with which some such load stays in its
  // buffer. The stop is among them.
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

#endif  // STENCILD_BACKENDS_CPU_INTERIOR_H_
