// The search for a schedule, on made-up times.

#include "client/tuning/search.h"

#include <functional>
#include <string>

#include "gmock/gmock.h"
#include "tests/backends/random/dice.h"
#include "tests/status_matchers.h"

namespace stencild::tuning {
namespace {

using ::testing::HasSubstr;

struct FakeTrials : Trials {
  absl::StatusOr<std::string> Prepare(const std::string& tuning) override {
    return prepare(tuning);
  }
  absl::StatusOr<absl::Duration> Time(const std::string& tuning) override {
    return absl::Milliseconds(milliseconds(*ParseTuning(tuning)));
  }
  absl::StatusOr<std::string> DigestOfOutputs(const std::string& tuning) override {
    return outputs(tuning);
  }

  absl::StatusOr<Outcome> Run(Hardware hardware = Hardware::kCpu,
                              absl::Duration limit = absl::Hours(1)) {
    return Search(*this, hardware, incumbent, limit, [](const Outcome&) { return true; });
  }

  Tuning incumbent;
  std::function<double(const Tuning&)> milliseconds = [](const Tuning& x) {
    return x.registers == 2 ? 8 : 10;
  };
  std::function<absl::StatusOr<std::string>(const std::string&)> prepare =
      [](const std::string& x) { return x; };
  std::function<std::string(const std::string&)> outputs = [](const std::string&) { return ""; };
};

TEST(Search, FindsAKnobThatGainsOnlyAfterALaterOne) {
  FakeTrials trials;
  trials.milliseconds = [](const Tuning& x) { return x.tile != 1 ? 10 : x.registers == 4 ? 5 : 8; };
  const Outcome outcome = Unwrap(trials.Run());
  EXPECT_EQ(outcome.tuning, "registers=4,tile=1");
  EXPECT_EQ(outcome.ratio, 0.5);
  EXPECT_TRUE(outcome.is_complete);
  EXPECT_THAT(Describe(outcome), HasSubstr("registers=4,tile=1 takes 0.50 of the default's 10 ms"));
}

TEST(Search, KeepsAnEarlierWinnerThatItWouldNotFindAgain) {
  FakeTrials trials;
  trials.milliseconds = [](const Tuning& x) {
    return x.tile == 2 && x.fusion == 1 ? 5 : x.registers == 2 ? 9 : 10;
  };
  EXPECT_EQ(Unwrap(trials.Run()).tuning, "registers=2");
  trials.incumbent = {.fusion = 1, .tile = 2};
  EXPECT_EQ(Unwrap(trials.Run()).tuning, "fusion=1,tile=2");
}

TEST(Search, TurnsOnlyTheKnobsOfItsHardware) {
  FakeTrials trials;
  trials.milliseconds = [](const Tuning& x) {
    return 10 - (x.registers == 2) - (x.warps == 4) - (x.fusion == 1);
  };
  EXPECT_EQ(Unwrap(trials.Run(Hardware::kGpu)).tuning, "warps=4,fusion=1");
  EXPECT_EQ(Unwrap(trials.Run(Hardware::kCpu)).tuning, "registers=2,fusion=1");
}

TEST(Search, SeldomTakesNoiseForAGain) {
  random::Dice dice(1);
  FakeTrials trials;
  trials.milliseconds = [&](const Tuning&) { return 10 + dice.Between(0, 999) / 200.0; };
  int fooled = 0;
  int rejected = 0;
  for (int i = 0; i < 200; ++i) {
    const Outcome outcome = Unwrap(trials.Run());
    fooled += outcome.tuning != kDefaultTuning;
    rejected += !outcome.rejection.empty();
  }
  EXPECT_LE(fooled, 6);
  EXPECT_GT(rejected, 150);
}

TEST(Search, RejectsAWinnerWithOtherResults) {
  FakeTrials trials;
  trials.outputs = [](const std::string& tuning) { return tuning; };
  const Outcome outcome = Unwrap(trials.Run());
  EXPECT_EQ(outcome.tuning, kDefaultTuning);
  EXPECT_THAT(outcome.rejection, HasSubstr("registers=2 gave other results"));
}

TEST(Search, SkipsEqualCodeAndWhatCannotBeCompiled) {
  FakeTrials trials;
  trials.prepare = [](const std::string& tuning) -> absl::StatusOr<std::string> {
    if (tuning == "registers=2") return absl::InvalidArgumentError("too large");
    return tuning == "tile=1" ? "other" : "same";
  };
  const Outcome outcome = Unwrap(trials.Run());
  EXPECT_EQ(outcome.tried, 1);
  EXPECT_EQ(outcome.tuning, kDefaultTuning);
}

TEST(Search, EndsWithItsTimeOrWithAnError) {
  FakeTrials trials;
  const Outcome outcome = Unwrap(trials.Run(Hardware::kCpu, absl::Nanoseconds(1)));
  EXPECT_EQ(outcome.tried, 0);
  EXPECT_FALSE(outcome.is_complete);
  EXPECT_THAT(
      Search(trials, Hardware::kCpu, {}, absl::Hours(1), [](const Outcome&) { return false; }),
      IsError(absl::StatusCode::kCancelled, "interrupted"));
}

}  // namespace
}  // namespace stencild::tuning
