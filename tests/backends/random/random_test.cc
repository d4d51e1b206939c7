// Compares each backend with the reference on seeded random programs.
//
// STENCILD_RANDOM_PROGRAMS sets how many, and STENCILD_RANDOM_SEED the seed of the first.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>

#include "absl/strings/match.h"
#include "base/tuning.h"
#include "compiler/compile.h"
#include "compiler/print.h"
#include "gtest/gtest.h"
#include "ir/canonical.h"
#include "ir/proto.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/threads.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"
#include "tests/backends/random/argument_generator.h"
#include "tests/backends/random/program_generator.h"
#include "tests/backends/random/shrink.h"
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
    return node.IsScan() || (node.kind == ir::NodeKind::kReduce && node.parameter != kNone);
  });
}

struct Outcome {
  // Empty if the backend did right.
  std::string fault;
  bool had_results = false;
};

Outcome CompareWithReference(const ir::Program& program, const Setting& setting, const Dice& dice,
                             int points) {
  const RandomArguments expected(program, dice, points);
  const RandomArguments actual(program, dice, points);
  const absl::Status verdict =
      RunProgram(program, {.backend = "reference", .check_reads = true}, expected.values());
  const absl::Status status = RunProgram(program, setting, actual.values());

  for (const absl::Status& each : {verdict, status}) {
    if (!each.ok() && !absl::IsOutOfRange(each)) return {each.ToString()};
  }
  if (status.ok() && verdict.ok()) return {actual.Differences(expected), true};
  // The results are unspecified, and the guard pages have shown that no access strayed.
  if (status.ok())
    return {setting.check_reads ? "the checking mode missed " + verdict.ToString() : ""};

  const bool refused = absl::StrContains(status.message(), "but holds");
  if (verdict.ok() && !(refused && MayDemandMoreThanItUses(program))) return {status.ToString()};
  const bool wrote = refused && !actual.Differences(RandomArguments(program, dice, points)).empty();
  return {wrote ? "a refused call wrote" : ""};
}

// Half of the programs get the default.
std::string RandomTuning(Dice& dice, Hardware hardware) {
  Tuning tuning;
  if (dice.Percent(50)) return "";
  for (const Knob& knob : kKnobs) {
    if (knob.Suits(hardware) && dice.Percent(60))
      tuning.*knob.member = dice.Pick(std::vector(knob.values));
  }
  return ToString(tuning);
}

// Takes every `stride`th seed. Half of the programs run with fused multiply-add, the default.
void CompareAll(Reductions reductions, Setting (*choose)(Dice&), int points = 0, int stride = 1) {
  int tried = 0;
  int compared = 0;
  for (int64_t seed = Seeds().start; seed < Seeds().stop; seed += stride, ++tried) {
    Dice dice(seed);
    const bool fuses = dice.Percent(50);
    const ir::Program program =
        RandomProgram(dice, reductions, fuses ? Products::kExact : Products::kAny);
    Setting setting = choose(dice);
    setting.fused_multiply_add = fuses;
    setting.check_reads = dice.Percent(20);
    Dice other(~seed);
    setting.tuning =
        RandomTuning(other, setting.backend == "cpu" ? Hardware::kCpu : Hardware::kGpu);
    const auto run = [&](const ir::Program& each) {
      return CompareWithReference(each, setting, dice, points);
    };

    const Outcome outcome = run(program);
    compared += outcome.had_results ? 1 : 0;
    if (outcome.fault.empty()) continue;
    const ir::Program small =
        Shrink(program, [&](const ir::Program& each) { return !run(each).fault.empty(); });
    FAIL() << "seed " << seed << ", " << setting << ": " << outcome.fault
           << "\nIt shrinks to: " << run(small).fault << "\n"
           << ir::Print(small);
  }
  std::cout << compared << " of " << tried << " programs had results to compare\n";
  EXPECT_GE(compared, tried / 2);
}

TEST(RandomPrograms, GiveTheResultsOfTheReferenceOnTheCpu) {
  CompareAll(Reductions::kAny, [](Dice& dice) {
    const std::string target = dice.Pick({"", "", "", "x86-64", "x86-64-v2", "x86-64-v3"});
    return Setting{.target = runtime::cpu::HostRuns(target) ? target : "",
                   .tile = dice.Pick({0, 1, 2, 3, 5})};
  });
}

TEST(RandomPrograms, GiveTheResultsOfTheReferenceInThreadedTiles) {
  if (runtime::cpu::MostThreads() == 1) GTEST_SKIP() << "OpenMP has a single thread here";
  const int64_t before = runtime::cpu::CountThreadedShares();
  CompareAll(
      Reductions::kAny, [](Dice& dice) { return Setting{.tile = dice.Pick({0, 0, 5, 17})}; },
      /*points=*/15'000, /*stride=*/10);
  const int64_t threaded = runtime::cpu::CountThreadedShares() - before;
  std::cout << threaded << " column groups ran their tiles on several threads\n";
  EXPECT_GT(threaded, 0);
}

Setting RandomLaunch(const std::string& backend, Dice& dice) {
  Setting setting{.backend = backend, .wide_offsets = dice.Percent(10)};
  if (dice.Percent(50)) return setting;
  // The domains are small, so only small work groups make for several tiles.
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

// Compares `other` with the CUDA backend's default schedule. Every product is rounded here, so a
// multiply-add that only one schedule fused would show.
void CompareBits(const Setting& other) {
  int compared = 0;
  for (int64_t seed = Seeds().start; seed < Seeds().stop; seed += 3) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice, Reductions::kExactInAnyOrder);
    if (!RunProgram(program, {.backend = "reference", .check_reads = true},
                    RandomArguments(program, dice).values())
             .ok()) {
      continue;
    }
    const RandomArguments expected(program, dice);
    const RandomArguments actual(program, dice);
    const absl::Status status = RunProgram(program, {.backend = "cuda"}, expected.values());
    ASSERT_EQ(RunProgram(program, other, actual.values()), status);
    ASSERT_EQ(actual.Differences(expected), "") << "seed " << seed;
    compared += status.ok() ? 1 : 0;
  }
  EXPECT_GE(compared, Seeds().size() / 9);
}

// The work group is so large that its registers allow almost no fusion.
TEST(RandomPrograms, GiveTheSameBitsWithAnyCudaSchedule) {
  CompareBits({.backend = "cuda", .work_group = {2048}, .simd_width = 2});
}

TEST(RandomPrograms, GiveTheSameBitsOnTheCpuAsOnAGpu) { CompareBits({}); }

// These programs have math functions, whose results only a tolerance compares with the reference.
TEST(RandomPrograms, GiveTheSameBitsWithAnyTuningOfTheCpu) {
  int compared = 0;
  for (int64_t seed = Seeds().start; seed < Seeds().stop; seed += 2) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice);
    const std::string tuning = RandomTuning(dice, Hardware::kCpu);
    if (tuning.empty() || !RunProgram(program, {.backend = "reference", .check_reads = true},
                                      RandomArguments(program, dice).values())
                               .ok())
      continue;
    const RandomArguments expected(program, dice);
    const RandomArguments actual(program, dice);
    const absl::Status status = RunProgram(program, {}, expected.values());
    ASSERT_EQ(RunProgram(program, {.tuning = tuning}, actual.values()), status);
    ASSERT_EQ(actual.Differences(expected, /*is_exact=*/true), "")
        << "seed " << seed << ", " << tuning;
    compared += status.ok() ? 1 : 0;
  }
  EXPECT_GE(compared, Seeds().size() / 12);
}

TEST(RandomPrograms, GiveTheSameBitsWhileLookingForNans) {
  int found = 0;
  for (int64_t seed = Seeds().start; seed < Seeds().stop; seed += 3) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice);
    const RandomArguments expected(program, dice);
    const RandomArguments actual(program, dice);
    if (!RunProgram(program, {.check_reads = true}, RandomArguments(program, dice).values()).ok() ||
        !RunProgram(program, {}, expected.values()).ok()) {
      continue;
    }
    const absl::Status status = RunProgram(program, {.check_finite = true}, actual.values());
    if (!status.ok()) {
      ASSERT_THAT(status, IsError(absl::StatusCode::kOutOfRange, "from finite operands")) << seed;
      ++found;
    }
    ASSERT_EQ(actual.Differences(expected, /*is_exact=*/true), "") << "seed " << seed;
  }
  EXPECT_GT(found, 0);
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

TEST(RandomPrograms, OftenHaveAProductToFuse) {
  int fused = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice, Reductions::kAny, Products::kExact);
    const compiler::Options options = {
        .layout = DefaultLayout(program.signature, Contiguous::kVertical),
        .fused_multiply_add = true};
    fused += absl::StrContains(compiler::Print(Unwrap(compiler::Compile(program, options)).kernels),
                               "multiply_add")
                 ? 1
                 : 0;
  }
  EXPECT_GT(fused, 25);
}

TEST(RandomPrograms, ShrinkToTheNodeThatFails) {
  const auto gathers = [](const ir::Program& program) {
    return std::ranges::count(program.nodes, ir::NodeKind::kGather, &ir::Node::kind) > 0;
  };
  int shrunk = 0;
  for (int seed = 0; shrunk < 3; ++seed) {
    Dice dice(seed);
    const ir::Program program = RandomProgram(dice);
    if (!gathers(program) || program.nodes.size() < 60 || program.nodes.size() > 120) continue;
    const ir::Program small = Shrink(program, gathers);
    EXPECT_TRUE(gathers(small));
    EXPECT_LT(small.nodes.size(), 15) << ir::Print(small);
    ++shrunk;
  }
}

}  // namespace
}  // namespace stencild::random
