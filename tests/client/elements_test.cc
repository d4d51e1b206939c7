#include "client/elements.h"

#include <numeric>
#include <vector>

#include "gmock/gmock.h"

namespace stencild {
namespace {

TEST(Elements, PacksAndUnpacksEveryRangeOfEveryView) {
  std::vector<int32_t> memory(200);
  std::iota(memory.begin(), memory.end(), 0);
  // Dense, transposed, with padded rows, with gaps, and reversed.
  for (const std::vector<int64_t>& strides :
       {std::vector<int64_t>{12, 4, 1}, {1, 2, 6}, {15, 5, 1}, {24, 8, 2}, {-12, 4, -1}}) {
    const Array view = {&memory[100],
                        ScalarType::kI32,
                        {{.size = 2, .stride = strides[0]},
                         {.size = 3, .stride = strides[1]},
                         {.size = 1, .stride = 77},
                         {.size = 4, .stride = strides[2]}}};
    const auto place = [&](int n) {
      return 100 + n / 12 * strides[0] + n / 4 % 3 * strides[1] + n % 4 * strides[2];
    };
    for (int first = 0; first < CountElements(view); ++first) {
      for (int count = 1; first + count <= CountElements(view); ++count) {
        std::vector<int32_t> packed(count);
        PackElements(view, first, count, reinterpret_cast<char*>(packed.data()));
        std::vector<int32_t> expected(memory.size());
        for (int i = 0; i < count; ++i) {
          ASSERT_EQ(packed[i], place(first + i));
          expected[packed[i]] = packed[i];
        }
        std::vector<int32_t> unpacked(memory.size());
        UnpackElements(reinterpret_cast<const char*>(packed.data()), first, count,
                       {&unpacked[100], view.type, view.axes});
        ASSERT_EQ(unpacked, expected);
      }
    }
  }
}

}  // namespace
}  // namespace stencild
