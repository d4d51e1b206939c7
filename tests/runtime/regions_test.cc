#include "runtime/regions.h"

#include <map>
#include <utility>

#include "gmock/gmock.h"

namespace stencild::runtime {
namespace {

TEST(BoxesToVisit, CoverStripsThatCrossOnceAndNothingBetweenThem) {
  constexpr Interval kAll = {0, 100};
  const Region edges = {
      .hull = Box{kAll, kAll},
      .parts = {{{0, 1}, kAll}, {{99, 100}, kAll}, {kAll, {0, 1}}, {kAll, {99, 100}}}};
  v1::Plan::Kernel kernel;
  kernel.add_loops(0);
  kernel.add_loops(1);
  kernel.set_guards_stores(true);

  std::map<std::pair<int64_t, int64_t>, int> visits;
  for (const Box& box : BoxesToVisit(kernel, {edges})) {
    for (int64_t i = box[0].start; i < box[0].stop; ++i) {
      for (int64_t j = box[1].start; j < box[1].stop; ++j) ++visits[{i, j}];
    }
  }
  EXPECT_EQ(visits.size(), 4 * 99);
  for (const auto& [point, count] : visits) {
    EXPECT_EQ(count, 1);
    EXPECT_TRUE(point.first % 99 == 0 || point.second % 99 == 0);
  }
}

}  // namespace
}  // namespace stencild::runtime
