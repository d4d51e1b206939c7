#include "ir/proto.h"

#include <string>

#include "ir/canonical.h"
#include "stencild/ir/printer.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::ir {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

// The nodes of this program are x, n, their cast, the product, and the exponential.
v1::Program Example() {
  return ToProto(ParseTest("stencil f(x: f64[], n: i32, y: f64[]) { y = exp(x * f64(n)); }"));
}

TEST(FromProto, NamesAnIllTypedNode) {
  v1::Program message = Example();
  message.mutable_nodes(3)->set_operands(1, 1);
  EXPECT_THAT(FromProto(message),
              IsError(kInvalid, "node 3: the operands of 'multiply' are f64 and i32"));
}

TEST(FromProto, NamesTheNodeThatClosesACycle) {
  v1::Program message = Example();
  message.mutable_nodes(3)->set_operands(0, 4);
  EXPECT_THAT(FromProto(message),
              IsError(kInvalid, "node 3: it uses node 4, which is not an earlier one"));
}

TEST(FromProto, NamesTheStatementWhoseNodeWasCutOff) {
  v1::Program message = Example();
  message.mutable_nodes()->RemoveLast();
  message.clear_locations();
  EXPECT_THAT(FromProto(message),
              IsError(kInvalid, "statement 0: it uses node 4, but the program has 4"));
}

TEST(FromProto, RefusesUnknownAndMissingFields) {
  const auto changed = [](auto change) {
    v1::Program message = Example();
    change(message);
    return FromProto(message);
  };
  EXPECT_THAT(changed([](v1::Program& m) { m.mutable_nodes(4)->set_op(v1::Operator{99}); }),
              IsError(kInvalid, "node 4: its operator is missing or unknown"));
  EXPECT_THAT(changed([](v1::Program& m) { m.mutable_nodes(0)->clear_kind(); }),
              IsError(kInvalid, "node 0: its kind"));
  EXPECT_THAT(changed([](v1::Program& m) { m.mutable_nodes(0)->set_parameter(7); }),
              IsError(kInvalid, "node 0: there is no parameter 7"));
  EXPECT_THAT(changed([](v1::Program& m) { m.mutable_statements(0)->clear_kind(); }),
              IsError(kInvalid, "statement 0: its kind"));
  EXPECT_THAT(changed([](v1::Program& m) { m.add_statements()->mutable_end(); }),
              IsError(kInvalid, "statement 1: this 'end' has no 'if'"));
  EXPECT_THAT(changed([](v1::Program& m) { m.clear_statements(); }),
              IsError(kInvalid, "cut short"));
}

TEST(FromProto, RefusesAProgramBeyondTheLimits) {
  v1::Program wide = Example();
  for (int i = 0; i < kMaxParameters; ++i) {
    v1::Parameter& added = *wide.mutable_signature()->add_parameters() =
        wide.signature().parameters(0);
    added.set_name("p" + std::to_string(i));
  }
  EXPECT_THAT(FromProto(wide), IsError(kInvalid, "at most 4096 parameters"));

  v1::Program large = Example();
  for (int i = 0; i < kMaxNodes; ++i) large.add_nodes();
  EXPECT_THAT(FromProto(large), IsError(kInvalid, "at most 1000000 nodes"));
}

TEST(FromProto, RefusesACarryThatLeavesItsWhile) {
  v1::Program message = ToProto(ParseTest(R"(stencil f(x: f64[K]) {
    let a = while (a = x) { yield a / 2 if a > 1; };
    let b = while (b = a) { yield b * 2 if b < 9; };
    x = b; })"));
  const auto find = [&](v1::Node::Kind kind) {
    return std::ranges::find(*message.mutable_nodes(), kind, &v1::Node::kind);
  };
  const auto first_carry = static_cast<int>(find(v1::Node::CARRY) - message.nodes().begin());
  for (v1::Node& node : *message.mutable_nodes()) {
    if (node.op() == v1::OPERATOR_MULTIPLY) node.set_operands(1, first_carry);
  }
  EXPECT_THAT(FromProto(message).status().message(), testing::HasSubstr("used outside that loop"));
}

TEST(FromProto, DropsTheCarriesOfAWhileThatNothingNeeds) {
  const auto with = [](const std::string& loop) {
    return ToProto(ParseTest("stencil f(x: f64[K]) { " + loop + " x = a; }")).nodes_size();
  };
  EXPECT_EQ(with("let n, a = while (n = 0, a = x) { yield n + 1, a / 2 if a > 1; };"),
            with("let a = while (a = x) { yield a / 2 if a > 1; };"));
}

TEST(FromProto, AcceptsALoopWhoseDroppedCarryGaveItADimension) {
  for (const std::string loop : {"while (n = x, a = 1.0) { yield n, a * 2 if a < 9; }",
                                 "scan forward [K = 0:3] (n = 0.0, a = 1.0) { yield x, a * 2; }"}) {
    const ir::Program program =
        ParseTest("stencil f(x: f64[I, K]) { let n, a = " + loop + "; x = a[I + 1]; }");
    EXPECT_EQ(Print(Unwrap(FromProto(ToProto(program)))), Print(program));
  }
}

TEST(FromProto, IgnoresDeadNodesAndFieldsThatAKindDoesNotUse) {
  v1::Program message = Example();
  message.clear_locations();
  *message.add_nodes() = message.nodes(2);
  message.mutable_nodes(3)->set_bits(17);
  message.mutable_nodes(3)->set_dimension(2);
  EXPECT_TRUE(Encode(Unwrap(FromProto(message))) == Encode(Unwrap(FromProto(Example()))));
}

}  // namespace
}  // namespace stencild::ir
