// Compares each backend with the reference on seeded random programs.
//
// STENCILD_RANDOM_PROGRAMS sets how many, and STENCILD_RANDOM_SEED the seed of the first.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>

#include "gtest/gtest.h"
#include "ir/canonical.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/proto.h"
#include "runtime/cpu/host.h"
#include "tests/backends/random/argument_generator.h"
#include "tests/backends/random/program_generator.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::random {
namespace {

int FromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

Interval Seeds() {
  const int first = FromEnvironment("STENCILD_RANDOM_SEED", 0);
  return {first, first + FromEnvironment("STENCILD_RANDOM_PROGRAMS", 150)};
}

// A scan demands all its inputs and a reduction all its slots, where the lazy reference may get by
// with fewer.
bool MayDemandMoreThanItUses(const ir::Program& program) {
  return std::ranges::any_of(program.nodes, [](const ir::Node& node) {
    return node.kind == ir::NodeKind::kScan ||
           (node.kind == ir::NodeKind::kReduce && node.parameter != kNone);
  });
}

// Returns whether the program had results to compare.
bool CompareWithReference(const ir::Program& program, const Setting& setting, const Dice& dice) {
  const RandomArguments untouched(program.signature, dice);
  const RandomArguments expected(program.signature, dice);
  const RandomArguments actual(program.signature, dice);
  const absl::Status verdict =
      RunProgram(program, {.backend = "reference", .check_reads = true}, expected.values());
  const absl::Status status = RunProgram(program, setting, actual.values());

  if (!verdict.ok()) {
    // The results are unspecified, and the guard pages have shown that no access strayed.
    EXPECT_EQ(verdict.code(), absl::StatusCode::kOutOfRange) << verdict;
    EXPECT_FALSE(setting.check_reads && status.ok()) << "the checking mode missed: " << verdict;
  }
  if (!status.ok()) {
    EXPECT_EQ(status.code(), absl::StatusCode::kOutOfRange) << status;
    const bool refused = std::string(status.message()).find("but holds") != std::string::npos;
    EXPECT_TRUE(!verdict.ok() || (refused && MayDemandMoreThanItUses(program))) << status;
    EXPECT_EQ(refused ? actual.Differences(untouched) : "", "") << "a refused call wrote";
  }
  if (!verdict.ok() || !status.ok()) return false;
  EXPECT_EQ(actual.Differences(expected), "");
  return true;
}

void CompareAll(Reductions reductions, Setting (*choose)(Dice&)) {
  int compared = 0;
  for (int64_t seed = Seeds().start; seed < Seeds().stop; ++seed) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice, reductions);
    Setting setting = choose(dice);
    setting.fused_multiply_add = false;
    setting.check_reads = dice.Percent(20);
    compared += CompareWithReference(program, setting, dice) ? 1 : 0;
    ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed << ", " << setting << "\n"
                                              << ir::Print(program);
  }
  std::cout << compared << " of " << Seeds().size() << " programs had results to compare\n";
  EXPECT_GE(compared, Seeds().size() / 2);
}

TEST(RandomPrograms, GiveTheResultsOfTheReferenceOnTheCpu) {
  CompareAll(Reductions::kAny, [](Dice& dice) {
    const std::string target = dice.Pick({"", "", "", "x86-64", "x86-64-v2", "x86-64-v3"});
    return Setting{.target = runtime::cpu::HostRuns(target) ? target : "",
                   .tile = dice.Pick({0, 1, 2, 3, 5})};
  });
}

Setting RandomLaunch(const std::string& backend, Dice& dice) {
  Setting setting{.backend = backend, .wide_offsets = dice.Percent(10)};
  if (dice.Percent(50)) return setting;
  // The domains are small, so only small groups make for several tiles.
  setting.simd_width = dice.Pick({1, 1, 2, 3});
  setting.work_group = {setting.simd_width * dice.Between(1, 4), dice.Between(1, 3),
                        dice.Between(1, 3)};
  setting.work_group.resize(dice.Between(1, 3));
  return setting;
}

TEST(RandomPrograms, GiveTheResultsOfTheReferenceWithCuda) {
  CompareAll(Reductions::kExactInAnyOrder, [](Dice& dice) { return RandomLaunch("cuda", dice); });
}

TEST(RandomPrograms, GiveTheResultsOfTheReferenceWithSycl) {
  if (!TestsSycl()) GTEST_SKIP() << "make test-sycl runs this";
  CompareAll(Reductions::kExactInAnyOrder, [](Dice& dice) { return RandomLaunch("sycl", dice); });
}

TEST(RandomPrograms, SurviveTheTextAndTheProtoForms) {
  for (int64_t seed = Seeds().start; seed < Seeds().stop; ++seed) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice);
    const std::string text = ir::Print(program);
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << text);
    ASSERT_TRUE(ir::Encode(Unwrap(ir::Parse(text))) == ir::Encode(program));
    ASSERT_TRUE(ir::Encode(Unwrap(ir::FromProto(ir::ToProto(program)))) == ir::Encode(program));
  }
}

}  // namespace
}  // namespace stencild::random
