#include "runtime/table_ranges.h"

#include <cstdint>
#include <numeric>
#include <vector>

#include "gtest/gtest.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::runtime {
namespace {

constexpr int64_t kRows = 5000;

class LongTable : public testing::Test {
 protected:
  LongTable() {
    std::iota(entries_.begin(), entries_.end(), 0);
    table_.contents_id = 1;
  }

  Interval Find(Interval rows, Interval slots = {0, 2}, std::optional<int64_t> skip = {}) {
    return ranges_.Find(table_, table_.data, rows, slots, skip);
  }

  std::vector<int32_t> entries_ = std::vector<int32_t>(2 * kRows);
  Array table_ = View(entries_, {Span(-7, kRows - 7), Span(0, 2)});
  TableRanges ranges_;
};

TEST_F(LongTable, GivesTheExactRangeOfAnyRowsAndSlots) {
  for (const int64_t start : {-7, 0, 1016, 1017, 1018}) {
    for (const int64_t stop : {1019, 2041, 4089, 4090, 4993}) {
      EXPECT_EQ(Find({start, stop}), (Interval{2 * start + 14, 2 * stop + 14}));
      EXPECT_EQ(Find({start, stop}, {1, 2}), (Interval{2 * start + 15, 2 * stop + 14}));
    }
  }
  EXPECT_EQ(Find({-7, 2041}, {0, 2}, 0).start, 1);
}

// An edit that goes unnoticed shows that the entries were not read again.
TEST_F(LongTable, IsNotScannedAgainForOtherBounds) {
  Find({0, 4000});
  entries_[5000] = 99'999;
  EXPECT_EQ(Find({1, 4001}).stop, 8016);
  table_.contents_id = 2;
  EXPECT_EQ(Find({1, 4001}).stop, 100'000);
}

TEST_F(LongTable, IsNotScannedAgainForAnotherOutput) {
  const auto executable = Unwrap(Load(ParseTest(R"(
    stencil f(v: f64[Vertex], E2V: i32[Edge, E2V] -> Vertex, e: f64[Edge]) { e = sum_over(v[E2V], E2V); })"),
                                      {}));
  std::vector<double> vertices(2 * kRows);
  std::vector<double> first(4000);
  std::vector<double> second(4001);
  ASSERT_OK(executable->Run({View(vertices), table_, View(first)}));
  entries_[5000] = 99'999;
  EXPECT_OK(executable->Run({View(vertices), table_, View(second)}));
  table_.contents_id = 2;
  EXPECT_FALSE(executable->Run({View(vertices), table_, View(second)}).ok());
}

}  // namespace
}  // namespace stencild::runtime
