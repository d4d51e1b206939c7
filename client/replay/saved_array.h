#ifndef STENCILD_CLIENT_REPLAY_SAVED_ARRAY_H_
#define STENCILD_CLIENT_REPLAY_SAVED_ARRAY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "client/replay/stream_order.h"
#include "stencild/base/array.h"

namespace stencild {

// A copy, in the host's memory, of what an array on the host or on a GPU held at one moment.
class SavedArray {
 public:
  // The array is on the device of `order`, and must outlive the result.
  static absl::StatusOr<SavedArray> Save(const Array& array, const StreamOrder& order);

  // Writes the saved elements back, unless the array is read-only. Memory in between stays as it
  // is.
  absl::Status Restore() const;

  // Returns the indices of the first element whose bits differ. Requires: both are of one array.
  std::optional<std::vector<int64_t>> FirstDifference(const SavedArray& other) const;

 private:
  SavedArray(const Array& array, const StreamOrder& order) : array_(array), order_(order) {}

  // Returns a view of `elements_` with the axes of the array.
  Array Dense() const;

  Array array_;
  StreamOrder order_;
  std::vector<char> elements_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_REPLAY_SAVED_ARRAY_H_
