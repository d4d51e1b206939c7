#include "backends/gpu/kernel_emitter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "backends/gpu/attempt.h"
#include "backends/gpu/operators.h"
#include "backends/gpu/registers.h"
#include "base/abi/gpu.h"
#include "base/status.h"
#include "base/values/access_error.h"
#include "base/values/arithmetic.h"
#include "compiler/loops/while_loops.h"
#include "compiler/verify/verify.h"

namespace stencild::backends::gpu {
namespace {

namespace abi = stencild::gpu;
using absl::StrAppend;
using absl::StrCat;
using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Value;
using Entry = Parameters::Entry;

// Every thread of the work group calls this, and the first gets the result.
constexpr absl::string_view kWorkGroupTotal = R"($function $T $name_of_group($T total, $T* shared) {
  const int thread = $thread;
  shared[thread] = total;
  for (int half = $threads / 2; half > 0; half /= 2) {
    Barrier();
    if (thread < half) shared[thread] = $name_of_two(shared[thread], shared[thread + half]);
  }
  return shared[thread];
}
)";

// NVRTC turns `x < 0 ? x : 0` into a minimum instruction, which gives -0 where x is -0. It leaves
// the comparison alone if it cannot see that the constant is a zero.
std::string Constant(Scalar value) {
  if (!IsFloatZero(value)) return Literal(value);
  return absl::StrFormat("%s(FromBits(Opaque(%#xu)))", Name(value.type()),
                         Cast(value, ScalarType::kF32).bits());
}

std::string NameOf(Value value) { return StrCat("v", value); }

std::string Times(int factor) { return factor == 1 ? "" : StrCat(" * ", factor); }

// Returns `head`, followed by `lines` indented between braces.
std::string Block(const std::string& head, const std::string& lines) {
  const absl::string_view all_but_the_last_break(lines.data(), lines.size() - 1);
  return StrCat(head, " {\n  ", absl::StrReplaceAll(all_but_the_last_break, {{"\n", "\n  "}}),
                "\n}\n");
}

// Returns, for each instruction, whether it lies in a branch and is used after that branch's end.
std::vector<bool> EscapesBranch(const compiler::Kernel& kernel) {
  const auto count = static_cast<Value>(kernel.instructions.size());
  std::vector<Value> ends(count, count);
  for (const compiler::Branch& branch : kernel.branches) {
    std::fill(ends.begin() + branch.first, ends.begin() + branch.end, branch.end);
  }
  std::vector<bool> escapes(count);
  for (Value value = 0; value < count; ++value) {
    for (const Value operand : kernel.instructions[value].operands) {
      if (value >= ends[operand]) escapes[operand] = true;
    }
  }
  return escapes;
}

// In the text, `at0` is how far the thread's first point lies into the first loop's range.
class KernelEmitter {
 public:
  KernelEmitter(const compiler::Kernel& kernel, const Tiling& tiling, const v1::Plan& plan,
                const Dialect& dialect, Parameters& parameters, std::vector<Function>& functions)
      : tiling_(tiling),
        plan_(plan),
        dialect_(dialect),
        parameters_(parameters),
        functions_(functions),
        points_(tiling.Points()),
        kernel_(kernel),
        varies_(VariesInSweep(kernel_)),
        escapes_(EscapesBranch(kernel_)),
        whiles_(EnclosingWhiles(kernel_)),
        attempt_(PlanAttempt(kernel, tiling, dialect)),
        struct_name_(kernel.symbol + "_parameters") {}

  absl::StatusOr<std::string> Emit() {
    RETURN_IF_ERROR(VerifyInstructions(kernel_, plan_));
    if (kernel_.reduction) return Reduction();
    std::string body;
    if (!kernel_.loops.empty()) {
      body = StrCat("Offset tile = ", parameters_.Count(Entry::FIRST_GROUP), " + GroupIndex();\n",
                    FindFirstPoint("return"));
    }
    body += kernel_.sweep ? Scan() : Step(Stores(), "return");
    return Struct() + EntryPoint(kernel_.symbol, body);
  }

 private:
  std::string Struct() const {
    std::string text = parameters_.Declaration(struct_name_);
    if (!parameters_.IsTooLarge()) return text;
    return text + Block("struct " + struct_name_ + "_address", "const " + struct_name_ + "* p;\n") +
           ";\n";
  }

  Function::Role Role() const {
    if (kernel_.reduction) return Function::kReduction;
    return kernel_.loops.empty() ? Function::kOther : Function::kTiles;
  }

  std::string EntryPoint(const std::string& symbol, const std::string& body) {
    const bool by_address = parameters_.IsTooLarge();
    const std::string taken = StrCat(struct_name_, by_address ? "_address" : "");
    functions_.push_back({symbol, taken, tiling_.Threads(), Role()});
    const auto [x, y, z] = tiling_.Threads();
    // The estimate of the registers is too high for a scan that carries its next level's loads.
    const bool is_estimated = !kernel_.sweep || tiling_.is_arithmetic_bound;
    const int groups = is_estimated ? ResidentGroups(kernel_, dialect_.machine, x * y * z,
                                                     tiling_.is_arithmetic_bound)
                                    : 0;
    return Block(absl::Substitute(dialect_.kernel, symbol, taken, by_address ? "address" : "p",
                                  x * y * z, groups),
                 by_address ? StrCat("const ", struct_name_, "& p = *address.p;\n", body) : body);
  }

  // Emits the code that finds the thread's first point from the number `tile`. A thread that has no
  // point in the tile executes `leave`.
  std::string FindFirstPoint(absl::string_view leave) {
    std::string text;
    std::vector<std::string> outside;
    for (const int i : tiling_.order) {
      const Tiling::Loop& loop = tiling_.loops[i];
      const bool is_last = i == tiling_.order.back();
      // A reduction may have more tiles than any buffer has elements. Other kernels divide in the
      // narrower type of offsets, which takes far fewer instructions.
      const std::string tiles = is_last ? ""
                                        : StrCat(kernel_.reduction ? "u64(" : "Offset(",
                                                 parameters_.Count(Entry::TILES, i), ")");
      StrAppend(&text, "const i64 at", i, " = i64(tile", is_last ? "" : " % ", tiles, ")");
      text += Times(loop.tile());
      if (loop.threads > 1) StrAppend(&text, " + Thread", loop.axis, "()", Times(loop.pitch()));
      StrAppend(&text, ";\n", is_last ? "" : StrCat("tile /= ", tiles, ";\n"));
      if (loop.threads > 1) {
        outside.push_back(StrCat("at", i, " >= ", parameters_.Count(Entry::SIZE, i)));
      }
    }
    if (outside.empty()) return text;
    return StrCat(text, "if (", absl::StrJoin(outside, " || "), ") ", leave, ";\n");
  }

  // Emits the work of a thread, or of one level of its sweep, and then `results`. If there is a
  // first attempt with quick divisions, it executes `leave` where it succeeds.
  std::string Step(const std::string& results, absl::string_view leave) {
    const bool varying = kernel_.sweep.has_value();
    std::string sure = Instructions(varying) + results;
    if (!attempt_.is_made) return sure;
    divides_quickly_ = true;
    const std::string attempt =
        StrCat(Instructions(varying), Block("if (!doubt.Any())", StrCat(results, leave, ";\n")));
    divides_quickly_ = false;
    return Block("if (Doubt doubt; true)", attempt) + sure;
  }

  // Emits the instructions that vary in the sweep if `varying` is set, and otherwise all the
  // others.
  std::string Instructions(bool varying) {
    // The text so far of the whole run of instructions, and of each open branch within it.
    std::vector<std::pair<const compiler::Branch*, std::string>> open(1);
    auto next = kernel_.branches.begin();
    for (Value value = 0; value < kernel_.instructions.size(); ++value) {
      if (varies_[value] != varying || whiles_[value] != kNone) continue;
      for (; next != kernel_.branches.end() && next->first == value; ++next) {
        open.emplace_back(&*next, "");
      }
      if (escapes_[value]) StrAppend(&open.front().second, Declared(value), " = 1;\n");
      open.back().second += Define(value);
      while (open.size() > 1 && open.back().first->end == value + 1) {
        const auto [branch, lines] = std::move(open.back());
        open.pop_back();
        open.back().second +=
            Block(StrCat("if (", branch->holds ? "" : "!", NameOf(branch->condition), ")"), lines);
      }
    }
    return std::move(open.front().second);
  }

  std::string Declared(Value value) const {
    return StrCat(Name(kernel_.instructions[value].type), " ", NameOf(value));
  }

  std::string Define(Value value) {
    if (kernel_.instructions[value].kind == InstructionKind::kWhile) return While(value);
    return StrCat(escapes_[value] ? NameOf(value) : "const " + Declared(value), " = ",
                  Compute(value), ";\n");
  }

  // Between trips, the state `v7` lives in the variable `v7_state`. All loops of a nest count their
  // trips in one variable. A loop that gives up leaves it unchanged, so the others give up too.
  std::string While(Value loop) {
    const Instruction& instruction = kernel_.instructions[loop];
    const compiler::WhileBody body = BodyOf(kernel_, whiles_, loop);
    std::string trip;
    for (const Value value : body.test) trip += Define(value);
    StrAppend(&trip, "if (!", NameOf(instruction.operands.back()), ") break;\n");
    Value outermost = loop;
    while (whiles_[outermost] != kNone) outermost = whiles_[outermost];
    const std::string fault = StrCat("*(volatile i32*)", parameters_.Address(instruction.id));
    trip += Block(StrCat("if (trips > 0 && trips % ", compiler::kTripsBetweenTests, " == 0)"),
                  absl::Substitute("if (trips == $0) $1 = $2;\nif ($1 != 0) break;\n", kMostTrips,
                                   fault, kernel_.instructions[outermost].bits));
    trip += "++trips;\n";
    for (const Value value : body.trip) trip += Define(value);

    std::string states;
    for (int i = 0; const Value state : instruction.states()) {
      const Value update = instruction.operands[instruction.states().size() + i++];
      StrAppend(&states, Declared(state),
                "_state = ", NameOf(kernel_.instructions[state].operands[0]), ";\n");
      StrAppend(&trip, NameOf(state), "_state = ", NameOf(update), ";\n");
    }
    return states + Block(loop == outermost ? "for (int trips = 0;;)" : "for (;;)", trip);
  }

  std::string Compute(Value value) {
    const Instruction& instruction = kernel_.instructions[value];
    std::vector<std::string> operands;
    for (const Value operand : instruction.operands) operands.push_back(NameOf(operand));
    switch (instruction.kind) {
      case InstructionKind::kConstant:
        return Constant(instruction.constant());
      case InstructionKind::kFormula:
        return parameters_.Formula(instruction.id, instruction.type);
      case InstructionKind::kCoordinate: {
        const auto loop = static_cast<int>(std::ranges::find(kernel_.loops, instruction.id) -
                                           kernel_.loops.begin());
        return StrCat(parameters_.Count(Entry::START, loop), " + at", loop);
      }
      case InstructionKind::kWrap:
        return StrCat("Wrap(", absl::StrJoin(operands, ", "), ")");
      case InstructionKind::kLoad:
        return StrCat(parameters_.Address(instruction.id), "[Clamp(",
                      OffsetInto(instruction.id, instruction.operands), ", ",
                      parameters_.OfBuffer(Entry::LAST, instruction.id), ")]");
      case InstructionKind::kCarry:
        return StrCat("carry", instruction.id);
      case InstructionKind::kState:
        return NameOf(value) + "_state";
      case InstructionKind::kFinalState:
        return NameOf(kernel_.instructions[instruction.operands[0]].states()[instruction.id]) +
               "_state";
      case InstructionKind::kMultiplyAdd:
        return MathCall("fma", instruction.type, operands, dialect_.math);
      case InstructionKind::kWhile:
      case InstructionKind::kApply:
        break;
    }
    if (divides_quickly_ && HasQuickForm(instruction)) {
      return StrCat("Divide(", operands[0], ", ", operands[1], ", doubt)");
    }
    return Expression(instruction.op, kernel_.instructions[instruction.operands[0]].type,
                      instruction.type, operands, dialect_.math);
  }

  std::string OffsetInto(int id, absl::Span<const Value> coordinates) {
    const v1::Plan::Buffer& buffer = plan_.buffers(id);
    std::string text = parameters_.OfBuffer(Entry::ORIGIN, id);
    for (int axis = 0; axis < coordinates.size(); ++axis) {
      StrAppend(&text, " + Offset(", NameOf(coordinates[axis]), ")");
      if (buffer.has_contiguous() && buffer.contiguous() == buffer.dimensions(axis)) continue;
      StrAppend(&text, " * ", parameters_.OfBuffer(Entry::STRIDE, id, axis));
    }
    return text;
  }

  // Returns an `if (...)` that tests the guard of the store with this index, and whether its point
  // lies in the kernel's range. The thread's first point has been tested already.
  std::string IfInside(int store) {
    const compiler::Displacement& point = points_[store * points_.size() / kernel_.stores.size()];
    std::vector<std::string> tests;
    if (const Value guard = kernel_.stores[store].guard; guard != kNone) {
      tests.push_back(NameOf(guard));
    }
    for (int i = 0; i < point.size(); ++i) {
      if (point[i] == 0) continue;
      tests.push_back(StrCat("at", i, " + ", point[i], " < ", parameters_.Count(Entry::SIZE, i)));
    }
    return tests.empty() ? "" : StrCat("if (", absl::StrJoin(tests, " && "), ") ");
  }

  std::string Stores() {
    std::string text;
    for (int i = 0; i < kernel_.stores.size(); ++i) {
      const compiler::Store& store = kernel_.stores[i];
      StrAppend(&text, IfInside(i), parameters_.Address(store.buffer), "[",
                OffsetInto(store.buffer, store.coordinates), "] = ", NameOf(store.value), ";\n");
    }
    return text;
  }

  std::string Scan() {
    std::string start = Instructions(false);
    std::string results = kernel_.sweep->folds ? "" : Stores();
    for (const Instruction& carry : kernel_.instructions) {
      if (carry.kind != InstructionKind::kCarry) continue;
      const std::string name = StrCat("carry", carry.id);
      start += absl::Substitute(attempt_.parks_carries ? dialect_.parked_variable : "$0 $1",
                                Name(carry.type), name, tiling_.Threads()[0]);
      StrAppend(&start, " = ", NameOf(carry.operands[0]), ";\n");
      StrAppend(&results, name, " = ", NameOf(kernel_.sweep->updates[carry.id]), ";\n");
    }
    const auto loop = static_cast<int>(kernel_.loops.size());
    const char* head = kernel_.sweep->backward ? "for (i64 at$0 = $1 - 1; at$0 >= 0; --at$0)"
                                               : "for (i64 at$0 = 0; at$0 < $1; ++at$0)";
    return start +
           Block(absl::Substitute(head, loop, parameters_.Count(Entry::SIZE, loop)),
                 Step(results, "continue")) +
           (kernel_.sweep->folds ? StoresOfFold() : "");
  }

  // A fold stores what its carries hold after the last level.
  std::string StoresOfFold() {
    std::string text;
    for (const compiler::Store& store : kernel_.stores) {
      const Instruction& stored = kernel_.instructions[store.value];
      if (stored.Is(Operator::kCast)) text += Define(stored.operands[0]);
      text += Define(store.value);
    }
    return text + Stores();
  }

  std::string Reduction() {
    const compiler::Store& result = kernel_.stores[0];
    const Operator op = *kernel_.reduction;
    const ScalarType term_type = kernel_.instructions[result.value].type;
    const ScalarType type =
        dialect_.machine.always_has_f64 ? AccumulatorType(op, term_type) : term_type;
    const std::string thread = StrCat("Thread0() + Thread1() * ", tiling_.Threads()[0]);
    const std::string start = StrCat("$T total = ", parameters_.Count(Entry::ALL_TILES), " == 0 ? ",
                                     Literal(ReductionStart(op, type)), " : ",
                                     Literal(ReductionIdentity(op, type)), ";\n");

    std::string tile = "u64 tile = turn;\n" + FindFirstPoint("continue") + Instructions(false);
    for (int i = 0; i < kernel_.stores.size(); ++i) {
      StrAppend(&tile, IfInside(i), "total = $name_of_two(total, ", NameOf(kernel_.stores[i].value),
                ");\n");
    }
    const std::string of_tiles =
        start + Block(StrCat("for (i64 turn = GroupIndex(); turn < ",
                             parameters_.Count(Entry::ALL_TILES), "; turn += GroupCount())"),
                      tile);
    const std::string partials = parameters_.Partials(type);
    const std::string of_partials =
        start + StrCat("for (int i = $thread; i < ", parameters_.Count(Entry::GROUPS),
                       "; i += $threads) total = $name_of_two(total, ", partials, "[i]);\n");
    const auto finish_into = [&](const std::string& target) {
      return StrCat(absl::Substitute(dialect_.shared_array, Name(type), abi::kFixedThreads),
                    "\ntotal = $name_of_group(total, shared);\nif ($thread == 0) ", target,
                    " = total;\n");
    };
    const std::string into_result = finish_into(parameters_.Address(result.buffer) + "[0]");

    std::string text =
        StrCat(Struct(),
               Block("$function $T $name_of_two($T a, $T b)",
                     StrCat("return ", op != Operator::kAdd && IsFloat(type) ? "b != b ? b : " : "",
                            Expression(op, type, type, {"a", "b"}, dialect_.math), ";\n")),
               kWorkGroupTotal);
    text += EntryPoint(kernel_.symbol + abi::kOneGroup, of_tiles + into_result);
    text += EntryPoint(kernel_.symbol + abi::kManyGroups,
                       of_tiles + finish_into(partials + "[GroupIndex()]"));
    text += EntryPoint(kernel_.symbol + abi::kCombine, of_partials + into_result);
    return absl::StrReplaceAll(text, {{"$function", dialect_.function},
                                      {"$name", kernel_.symbol},
                                      {"$T", Name(type)},
                                      {"$threads", StrCat(abi::kFixedThreads)},
                                      {"$thread", thread}});
  }

  const Tiling& tiling_;
  const v1::Plan& plan_;
  const Dialect& dialect_;
  Parameters& parameters_;
  std::vector<Function>& functions_;
  const std::vector<compiler::Displacement> points_;
  // The kernel, unrolled over all the points of one thread.
  const compiler::Kernel& kernel_;
  const std::vector<bool> varies_;
  const std::vector<bool> escapes_;
  const std::vector<Value> whiles_;
  const Attempt attempt_;
  const std::string struct_name_;
  bool divides_quickly_ = false;
};

}  // namespace

absl::StatusOr<std::string> EmitKernel(const compiler::Kernel& kernel, const Tiling& tiling,
                                       const v1::Plan& plan, const Dialect& dialect,
                                       Parameters& parameters, std::vector<Function>& functions) {
  return KernelEmitter(kernel, tiling, plan, dialect, parameters, functions).Emit();
}

}  // namespace stencild::backends::gpu
