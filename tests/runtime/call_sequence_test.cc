#include "runtime/call_sequence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "tests/status_matchers.h"

namespace stencild::runtime {
namespace {

TEST(CallSequence, RecordsAfterTheSwapsOfEverySecondStep) {
  std::array arrays = {1, 0};
  std::vector<int> recorded;
  CallSequence sequence(2);
  sequence.AddCall([&] {
    arrays[sequence.ArrayIn(1)] = 3 * arrays[sequence.ArrayIn(0)];
    return absl::OkStatus();
  });
  sequence.AddSwap(0, 1);
  sequence.AddRecording(2, [&] {
    recorded.push_back(arrays[sequence.ArrayIn(0)]);
    return absl::OkStatus();
  });
  while (sequence.steps() < 5) ASSERT_OK(sequence.Step());
  EXPECT_THAT(recorded, ::testing::ElementsAre(9, 81));
  EXPECT_EQ(sequence.ArrayIn(0), 1);
  EXPECT_EQ(arrays[1], 243);
}

TEST(CallSequence, AFailedCallEndsItsStepBeforeTheSwaps) {
  bool later_call_ran = false;
  CallSequence sequence(2);
  sequence.AddCall([] { return absl::OutOfRangeError("refused"); });
  sequence.AddCall([&] {
    later_call_ran = true;
    return absl::OkStatus();
  });
  sequence.AddSwap(0, 1);
  EXPECT_EQ(sequence.Step(), absl::OutOfRangeError("refused"));
  EXPECT_FALSE(later_call_ran);
  EXPECT_EQ(sequence.steps(), 0);
  EXPECT_EQ(sequence.ArrayIn(0), 0);
}

}  // namespace
}  // namespace stencild::runtime
