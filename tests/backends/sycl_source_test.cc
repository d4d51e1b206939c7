// The text that a SYCL compiler gets, and what is refused before that. It needs no toolchain.

#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backends/compilation.h"
#include "backends/sycl/source.h"
#include "base/values/layout.h"
#include "ir/proto.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::backends::sycl {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr const char* kFill = "stencil f(x: f64[I, J, K]) { x = 1; }";

v1::Variant Variant(std::vector<int> group = {}, int width = 0, bool attribute = false) {
  v1::Variant variant =
      ToVariant({.backend = "sycl", .work_group = std::move(group), .simd_width = width});
  variant.set_simd_attribute(attribute);
  return variant;
}

gpu::Source Emit(const std::string& text, v1::Variant variant = Variant(),
                 const std::string& toolchain = "one") {
  const ir::Program program = ParseTest(text);
  for (const DimensionId id : DefaultLayout(program.signature, Contiguous::kHorizontal))
    variant.add_layout(id);
  return Unwrap(EmitSource(program, variant, toolchain));
}

// What stands between each `before` and the next `after`.
std::vector<std::string> Between(const gpu::Source& source, const std::string& before, char after) {
  std::vector<std::string> pieces = absl::StrSplit(source.text, before);
  pieces.erase(pieces.begin());
  for (std::string& piece : pieces) piece.resize(piece.find(after));
  return pieces;
}

std::string LastShape(const gpu::Source& source) {
  return Between(source, "reqd_work_group_size(", ')').back();
}

TEST(SyclSource, PutsTheFastestExtentLast) {
  EXPECT_EQ(LastShape(Emit(kFill, Variant({8}, 4))), "1, 1, 8");
  EXPECT_EQ(LastShape(Emit(kFill, Variant({8, 3}, 4))), "1, 3, 8");
  const gpu::Source source = Emit(kFill, Variant({8, 3, 5}, 4));
  EXPECT_EQ(LastShape(source), "5, 3, 8");
  EXPECT_THAT(source.text, AllOf(HasSubstr("nd_range<3>({5, 3, groups * 8}, {5, 3, 8})"),
                                 HasSubstr("Thread0() { return item.get_local_id(2); }"),
                                 HasSubstr("GroupIndex() { return item.get_group(2); }")));
}

TEST(SyclSource, AWidthMustDivideTheFastestExtentBeforeAnyToolchainIsSought) {
  const v1::Program program = ir::ToProto(ParseTest(kFill));
  for (const bool attribute : {false, true}) {
    for (int rank = 1; rank <= 3; ++rank) {
      std::vector<int> group = {8, 3, 5};
      group.resize(rank);
      EXPECT_OK(CheckWorkGroup(Variant(group, 4, attribute)));
      group = {3, 8, 8};
      group.resize(rank);
      EXPECT_THAT(Prepare(program, Variant(group, 4, attribute)),
                  IsError(kInvalid, "the SIMD width 4 does not divide 3"));
    }
  }
  EXPECT_THAT(CheckWorkGroup(Variant({4096}, 4)), IsError(kInvalid, "has 4096 threads"));
}

TEST(SyclSource, EitherAWorkItemOrTheAttributeTakesTheWidth) {
  const gpu::Source plain = Emit(kFill, Variant({8, 3, 5}, 4));
  EXPECT_THAT(plain.text, Not(HasSubstr("intel")));
  EXPECT_EQ(plain.plan.statements(0).kernels(0).grid().tile(2), 32);

  const gpu::Source for_fpga = Emit(kFill, Variant({8, 3, 5}, 4, true));
  EXPECT_THAT(
      for_fpga.text,
      HasSubstr("[[sycl::reqd_work_group_size(5, 3, 8)]] [[intel::num_simd_work_items(4)]]"));
  EXPECT_EQ(for_fpga.plan.statements(0).kernels(0).grid().tile(2), 8);
}

TEST(SyclSource, TheAttributeIsLeftOffKernelsWithAShapeOfTheirOwn) {
  const gpu::Source source = Emit(R"(stencil f(x: f64[Cell], a: f64[], b: f64[]) {
                                       x = 2 * x; a = sum_over[x](x); b = 1; })",
                                  Variant({6}, 3, true));
  EXPECT_THAT(Between(source, "num_simd_work_items(", ')'), ElementsAre("3"));
}

TEST(SyclSource, TheAttributeNeedsAWorkGroupAndThisBackend) {
  EXPECT_THAT(CheckWorkGroup(Variant({}, 4, true)), IsError(kInvalid, "needs a work group"));
  v1::Variant other = Variant({8}, 4, true);
  other.set_backend("cuda");
  EXPECT_THAT(Prepare(ir::ToProto(ParseTest(kFill)), other),
              IsError(kInvalid, "for the backend 'sycl' alone"));
}

TEST(SyclSource, EachFormOfEachReductionIsAKernelOfItsOwnName) {
  const gpu::Source source = Emit(R"(stencil f(x: f64[Cell], a: f64[], b: f64[], c: i32[]) {
                                       a = sum_over[x](x), b = sum_over[x](x * x), c = sum_over[x](i32(x)); })");
  const std::vector<std::string> kernels = Between(source, "}), stencild_kernel_", '{');
  EXPECT_THAT(kernels, SizeIs(9));
  EXPECT_THAT(std::set(kernels.begin(), kernels.end()), SizeIs(9));
}

TEST(SyclSource, TwoArtifactsShareNoKernelName) {
  std::set<std::string> spaces;
  for (const gpu::Source& source :
       {Emit(kFill), Emit(kFill), Emit(kFill, Variant({8})), Emit(kFill, Variant(), "another"),
        Emit("stencil f(x: f64[I, J, K]) { x = 2; }")}) {
    spaces.insert(Between(source, "\nnamespace ", ' ').at(0));
  }
  EXPECT_THAT(spaces, SizeIs(4));
}

TEST(SyclSource, CallsSyclsMathAndHasNoneOfTheUsersNames) {
  EXPECT_THAT(Emit("stencil f(secret: f32[K]) { secret = exp(secret); }").text,
              AllOf(HasSubstr("= sycl::exp(v"), Not(HasSubstr("secret"))));
}

TEST(SyclSource, PassesNoMoreBytesThanEveryDeviceTakes) {
  const auto by_address = [](int scalars) {
    std::string parameters;
    std::string sum;
    for (int i = 0; i < scalars; ++i) {
      absl::StrAppend(&parameters, ", a", i, ": f64");
      absl::StrAppend(&sum, " + a", i, " * x");
    }
    return Emit(absl::StrCat("stencil f(x: f64[K]", parameters, ") { x = x", sum, "; }"))
        .plan.statements(0)
        .kernels(0)
        .grid()
        .by_address();
  };
  EXPECT_FALSE(by_address(64));
  EXPECT_TRUE(by_address(128));
}

}  // namespace
}  // namespace stencild::backends::sycl
