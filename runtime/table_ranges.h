#ifndef STENCILD_RUNTIME_TABLE_RANGES_H_
#define STENCILD_RUNTIME_TABLE_RANGES_H_

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/os/fork_safe_mutex.h"
#include "stencild/base/array.h"
#include "stencild/base/interval.h"

namespace stencild::runtime {

// Finds the range of indices that a neighbour table refers to. It keeps a summary of each table
// that has a `contents_id`, so a call with other bounds or other fields does not read the whole
// table again. Thread-safe.
class TableRanges {
 public:
  // Returns the smallest interval that contains the entries of `table` in those rows and slots.
  // Entries that equal `skip_value` are ignored.
  //
  // `table` must hold `rows` and `slots`, and must be in the host's memory. `address` is where the
  // caller has it, which differs if `table` is a copy of a device's.
  Interval Find(const Array& table, const void* address, Interval rows, Interval slots,
                std::optional<int64_t> skip_value);

 private:
  // The range of the entries for each whole block of rows and each slot. The slot varies fastest.
  using Summary = std::vector<Interval>;
  using Key = std::array<int64_t, 9>;
  using Entry = std::pair<Key, std::shared_ptr<const Summary>>;

  std::shared_ptr<const Summary> SummaryOf(const Array& table, const void* address,
                                           std::optional<int64_t> skip_value);

  ForkSafeMutex mutex_;
  // The most recently used entry is first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_TABLE_RANGES_H_
