#include "compiler/print.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace stencild::compiler {
namespace {

using absl::StrAppend;
using absl::StrCat;
using v1::Plan;

std::string List(absl::Span<const int> ids, absl::string_view prefix) {
  return absl::StrJoin(ids, ", ", [&](std::string* out, int id) { StrAppend(out, prefix, id); });
}

std::string Describe(const Signature& signature, const Plan::Formula& formula) {
  const auto type = static_cast<ScalarType>(formula.type());
  const auto op = static_cast<Operator>(formula.op());
  switch (formula.kind()) {
    case v1::Node::CONSTANT:
      return Scalar::FromBits(type, formula.bits()).ToString();
    case v1::Node::PARAMETER:
      return signature.parameters[formula.parameter()].name;
    case v1::Node::APPLY:
      return StrCat(op == Operator::kCast ? Name(type) : Name(op), "(",
                    List(formula.operands(), "formula"), ")");
    default:
      return StrCat(formula.kind() == v1::Node::START ? "start(" : "stop(",
                    formula.has_region() ? StrCat("region", formula.region())
                                         : signature.parameters[formula.parameter()].name,
                    ", ", signature.dimensions[formula.dimension()].name, ")");
  }
}

// Returns the text that follows the region's operands.
std::string Attributes(const Signature& signature, const Plan::Region& region) {
  const auto name = [&](DimensionId id) { return signature.dimensions[id].name; };
  switch (region.kind()) {
    case Plan::Region::INSIDE:
    case Plan::Region::OUTSIDE:
    case Plan::Region::SET:
    case Plan::Region::WRAP:
      return StrCat(", ", name(region.dimension()), " = formula", region.start(), ":formula",
                    region.stop());
    case Plan::Region::SHIFT:
      return StrCat(", ", name(region.source_dimension()), " = ", name(region.dimension()),
                    region.offset() < 0 ? " - " : " + ", std::abs(region.offset()));
    case Plan::Region::SCATTER:
      return StrCat(", ", name(region.source_dimension()));
    case Plan::Region::GATHER:
      return StrCat(", ", signature.parameters[region.table()].name,
                    region.has_slot() ? StrCat("(", region.slot(), ")") : "");
    case Plan::Region::SWEEP:
      return StrCat(region.backward() ? ", backward " : ", forward ", name(region.dimension()));
    case Plan::Region::WHEN:
      return StrCat(", formula", region.condition());
    default:
      return "";
  }
}

std::string Formulas(const Signature& signature, const Plan& plan) {
  std::string out;
  for (FormulaId id = 0; id < plan.formulas_size(); ++id) {
    StrAppend(&out, "formula", id, " = ", Describe(signature, plan.formulas(id)), "\n");
  }
  return out;
}

std::string Describe(const Instruction& instruction) {
  const std::string operands = List(instruction.operands, "%");
  switch (instruction.kind) {
    case InstructionKind::kConstant:
      return instruction.constant().ToString();
    case InstructionKind::kFormula:
      return StrCat("formula", instruction.id);
    case InstructionKind::kCoordinate:
      return StrCat("d", instruction.id);
    case InstructionKind::kApply:
      return StrCat(Name(instruction.op), "(", operands, ")");
    case InstructionKind::kMultiplyAdd:
      return StrCat("multiply_add(", operands, ")");
    case InstructionKind::kWrap:
      return StrCat("wrap(", operands, ")");
    case InstructionKind::kLoad:
      return StrCat("buffer", instruction.id, "[", operands, "]");
    case InstructionKind::kState:
      return StrCat("state(", operands, ")");
    case InstructionKind::kWhile:
      return StrCat("while(", operands, ")");
    case InstructionKind::kFinalState:
      return StrCat("final_state", instruction.id, "(", operands, ")");
    case InstructionKind::kCarry:
      break;
  }
  return StrCat("carry", instruction.id, "(", operands, ")");
}

}  // namespace

std::string Print(absl::Span<const Kernel> kernels) {
  std::string out;
  for (const Kernel& kernel : kernels) {
    StrAppend(&out, kernel.symbol, ": for ", List(kernel.loops, "d"));
    if (kernel.sweep) {
      StrAppend(&out, kernel.sweep->folds ? "; fold" : "; scan",
                kernel.sweep->backward ? " backward" : "", " d", kernel.sweep->dimension,
                " carrying ", List(kernel.sweep->updates, "%"));
    }
    if (kernel.reduction) StrAppend(&out, "; reduce with ", Name(*kernel.reduction));
    out += "\n";
    auto branch = kernel.branches.begin();
    for (Value value = 0; value < kernel.instructions.size(); ++value) {
      for (; branch != kernel.branches.end() && branch->first == value; ++branch) {
        StrAppend(&out, "  up to %", branch->end - 1, ", if any lane has ",
                  branch->holds ? "%" : "not %", branch->condition, ":\n");
      }
      const Instruction& instruction = kernel.instructions[value];
      StrAppend(&out, "  %", value, ": ", Name(instruction.type), " = ", Describe(instruction),
                "\n");
    }
    for (const Store& store : kernel.stores) {
      StrAppend(&out, "  buffer", store.buffer, "[", List(store.coordinates, "%"), "] = %",
                store.value, store.guard == kNone ? "" : StrCat(" if %", store.guard), "\n");
    }
  }
  return out;
}

std::string Print(const ir::Program& program, const Domains& domains) {
  const Signature& signature = program.signature;
  std::string out = Formulas(signature, domains.plan) + "\n";
  for (RegionId id = 0; id < domains.plan.regions_size(); ++id) {
    const Plan::Region& region = domains.plan.regions(id);
    StrAppend(&out, "region", id, " = ",
              absl::AsciiStrToLower(Plan::Region::Kind_Name(region.kind())), "(",
              List(region.operands(), "region"), Attributes(signature, region), ")\n");
  }
  for (int i = 0; i < program.statements.size(); ++i) {
    const std::vector<ir::Assignment>& assignments = program.statements[i].assignments;
    if (assignments.empty()) continue;
    StrAppend(&out, "\nstatement ", i, ":\n");
    for (const Plan::Read& read : domains.statements[i].reads) {
      StrAppend(&out, "  reads ", signature.parameters[read.parameter()].name, " on region",
                read.region(), "\n");
    }
    for (int k = 0; k < assignments.size(); ++k) {
      StrAppend(&out, "  assigns ", signature.parameters[assignments[k].target].name, " on region",
                domains.statements[i].assignments[k], "\n");
    }
  }
  return out;
}

std::string Print(const FusedProducts& products) {
  std::string out;
  for (ir::NodeId id = 0; id < products.size(); ++id) {
    if (products[id]) StrAppend(&out, "t", id, " is fused with its sum\n");
  }
  return out.empty() ? "no product is fused\n" : out;
}

std::string Print(const ir::Program& program, const Schedule& schedule) {
  std::string out;
  for (int i = 0; i < schedule.size(); ++i) {
    for (const Task& task : schedule[i]) {
      StrAppend(&out, "statement ", i, ":");
      for (const Temporary& temporary : task.temporaries) StrAppend(&out, " t", temporary.node);
      for (const int k : task.assignments) {
        const ParameterId target = program.statements[i].assignments[k].target;
        StrAppend(&out, " ", program.signature.parameters[target].name);
      }
      out += "\n";
    }
  }
  return out;
}

std::string Print(const ir::Program& program, const LoopProgram& loops) {
  const Signature& signature = program.signature;
  std::string out;
  for (DimensionId id = 0; id < signature.dimensions.size(); ++id) {
    StrAppend(&out, "d", id, " = ", signature.dimensions[id].name, "\n");
  }
  out += Formulas(signature, loops.plan);
  for (BufferId id = 0; id < loops.plan.buffers_size(); ++id) {
    const Plan::Buffer& buffer = loops.plan.buffers(id);
    StrAppend(&out, "buffer", id, " = ",
              absl::AsciiStrToLower(Plan::Buffer::Kind_Name(buffer.kind())),
              buffer.kind() == Plan::Buffer::TEMPORARY
                  ? ""
                  : " " + signature.parameters[buffer.parameter()].name,
              ": ", Name(static_cast<ScalarType>(buffer.type())), "[",
              List(buffer.dimensions(), "d"), buffer.in_tile() ? "] in a tile\n" : "]\n");
  }
  int first = 0;
  for (const ColumnGroup& column_group : loops.column_groups) {
    StrAppend(&out, "group of kernels ", first, " to ", first + column_group.kernel_count - 1,
              ": tiles [", List(column_group.dimensions, "d"), "] of at least [",
              List(column_group.tile, ""), "]\n");
    first += column_group.kernel_count;
  }
  return StrCat(out, "\n", Print(loops.kernels));
}

}  // namespace stencild::compiler
