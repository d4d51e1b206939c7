// Each case breaks one rule of a sound program, and the verifier must name that rule.

#include "compiler/loops/verify.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "compiler/compile.h"
#include "gtest/gtest.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::compiler {
namespace {

class Verifier : public testing::Test {
 protected:
  void ExpectBroken(const std::string& rule, const std::function<void(LoopProgram&)>& damage) {
    LoopProgram damaged = loops_;
    damage(damaged);
    EXPECT_THAT(Verify(damaged, program_.signature), IsError(absl::StatusCode::kInternal, rule));
  }

  static Instruction& First(Kernel& kernel, InstructionKind kind) {
    return *std::ranges::find(kernel.instructions, kind, &Instruction::kind);
  }

  static v1::Plan::Kernel& Entry(LoopProgram& program, int index) {
    return *program.plan.mutable_statements(0)->mutable_kernels(index);
  }

  // Its kernels are a temporary with a halo, a scan, and an assignment with a branch.
  const ir::Program program_ = ParseTest(R"(stencil test(f: f64[I, K], g: f64[I, K]) {
    let dear = exp(exp(exp(exp(f))));
    let total = scan forward K (total = 0.0) { yield total + dear[I + 1]; };
    g = where(f > 0, log(total), dear[I - 1]);
  })");
  const LoopProgram loops_ =
      Unwrap(Compile(program_, {.layout = VerticalLayout(program_.signature)}));
};

TEST_F(Verifier, FindsFaultsInInstructions) {
  using enum InstructionKind;
  ExpectBroken("operands must come before",
               [](LoopProgram& x) { First(x.kernels[0], kApply).operands[0] = 99; });
  ExpectBroken("suit its operator",
               [](LoopProgram& x) { First(x.kernels[0], kApply).type = ScalarType::kF32; });
  ExpectBroken("one that processors have", [](LoopProgram& x) {
    Instruction& exp = First(x.kernels[0], kApply);
    exp.op = Operator::kModulo;
    exp.operands.push_back(exp.operands[0]);
  });
  ExpectBroken("a coordinate for each",
               [](LoopProgram& x) { First(x.kernels[0], kLoad).operands.pop_back(); });
  ExpectBroken("must loop over", [](LoopProgram& x) { First(x.kernels[0], kCoordinate).id = 1; });
  ExpectBroken("dead", [](LoopProgram& x) { x.kernels[0].instructions.emplace_back(); });
  ExpectBroken("needs an update", [](LoopProgram& x) { First(x.kernels[1], kCarry).id = 1; });
}

TEST_F(Verifier, FindsFaultsInBranches) {
  ExpectBroken("comes before it",
               [](LoopProgram& x) { x.kernels[2].branches.at(0).condition = 99; });
  ExpectBroken("skip a value that is stored", [](LoopProgram& x) {
    x.kernels[2].branches.at(0).end = x.kernels[2].stores[0].value + 1;
  });
}

TEST_F(Verifier, FindsAPlanThatDisagreesWithItsKernels) {
  ExpectBroken("list every kernel", [](LoopProgram& x) { x.kernels.push_back(x.kernels[0]); });
  ExpectBroken("its symbol and its loops", [](LoopProgram& x) { Entry(x, 1).clear_sweep(); });
  ExpectBroken("list its loads", [](LoopProgram& x) {
    Entry(x, 1).mutable_other_loads()->Swap(Entry(x, 1).mutable_pointwise_loads());
  });
  ExpectBroken("only what its step reads",
               [](LoopProgram& x) { x.plan.mutable_statements(0)->clear_reads(); });
  ExpectBroken("its own point",
               [](LoopProgram& x) { std::ranges::reverse(x.kernels[0].stores[0].coordinates); });
  ExpectBroken("region 1: its operands",
               [](LoopProgram& x) { x.plan.mutable_regions(1)->set_operands(0, 1); });
}

TEST_F(Verifier, FindsFaultsInColumnGroups) {
  ExpectBroken("within its halo", [](LoopProgram& x) { Entry(x, 0).set_halo_after(0, 0); });
  ExpectBroken("by a later group",
               [](LoopProgram& x) { x.plan.mutable_column_groups(0)->set_kernels(2); });
}

}  // namespace
}  // namespace stencild::compiler
