#ifndef STENCILD_COMPILER_LOWER_KERNEL_BUILDER_H_
#define STENCILD_COMPILER_LOWER_KERNEL_BUILDER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "compiler/loops/loops.h"

namespace stencild::compiler {

// Builds a kernel's instructions. It reuses equal instructions, folds constants, and expands the
// operators that processors lack, so that all backends compute them in the same way. For example,
// `minimum(a, b)` becomes `select(b < a, b, a)`, and `x ** 4` becomes two products.
class KernelBuilder {
 public:
  Value Constant(Scalar value);
  Value Formula(FormulaId formula, ScalarType type);
  Value Coordinate(DimensionId dimension);
  Value Load(BufferId buffer, ScalarType type, absl::Span<const Value> coordinates);
  Value Carry(int index, Value initial);
  // Every call of State() gives a new value. The operands of While() are those of a kWhile.
  Value State(Value initial);
  Value While(absl::Span<const Value> operands, BufferId fault_field, int fault);
  Value FinalState(Value loop, int index);

  // Requires: the operands' types suit `op`, which is not a cast.
  Value Apply(Operator op, absl::Span<const Value> operands);
  Value Cast(Value x, ScalarType type);
  Value MultiplyAdd(Value a, Value b, Value addend);
  Value Select(Value condition, Value if_true, Value if_false);
  // Combines `term` into the `total` of a reduction over a domain, as stencild::Accumulate() does.
  Value Accumulate(Operator op, Value total, Value term);
  // Adds a constant to the coordinate `x`. Successive offsets fold into one.
  Value Offset(Value x, int64_t offset);
  // Adds a computed distance to the coordinate `x`. Adding the same distances in any order gives
  // the same Value.
  Value Displace(Value x, Value distance);
  // Moves the coordinate `x` into a period. Wrapping before an offset makes no difference, so that
  // is dropped.
  Value Wrap(Value x, Value start, Value length);

  // Copies an instruction of another kernel. `copies` maps that kernel's values to this builder's.
  Value Copy(Instruction instruction, absl::Span<const Value> copies);

  ScalarType TypeOf(Value x) const { return instructions_[x].type; }
  int size() const { return static_cast<int>(instructions_.size()); }

  // Gives `kernel` the instructions that its stores need, and renumbers the values it refers to.
  void Finish(Kernel& kernel) &&;

 private:
  std::optional<Scalar> ConstantOf(Value x) const;
  // Returns the constant `number`, in the type of `x`.
  Value Like(Value x, Scalar number);

  // Applies an operator that needs no expansion.
  Value Primitive(Operator op, absl::Span<const Value> operands, ScalarType cast_to = {});
  Value Intern(Instruction instruction);

  std::optional<Value> MergeRegions(Value condition, Value if_true, Value if_false);
  Value Quotient(Value a, Value b);
  Value Remainder(Value a, Value b);
  Value Modulo(Value a, Value b);
  Value RoundedUp(Value remainder, Value divisor);
  Value Power(Value base, Value exponent);
  Value PowerBySquaring(Value base, Value exponent);

  std::vector<Instruction> instructions_;
  // For each instruction, whether it depends on a load, a carry or a state.
  std::vector<bool> depends_on_data_;
  absl::flat_hash_map<Instruction, Value> values_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOWER_KERNEL_BUILDER_H_
