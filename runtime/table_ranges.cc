#include "runtime/table_ranges.h"

#include <algorithm>

namespace stencild::runtime {
namespace {

// A table is summarised in blocks of rows. To find the range for some rows, we combine the
// summaries of the whole blocks among them, and read the remaining rows at both ends.
constexpr int64_t kRowsOfABlock = 1024;

// A program takes a few tables, for each of a few grids.
constexpr size_t kMostRemembered = 64;

Interval Scan(const Array& table, Interval rows, Interval slots,
              std::optional<int64_t> skip_value) {
  return VisitType(table.type, [&]<typename Entry>(Entry) {
    Interval range{0, 0};
    for (int64_t row = rows.start; row < rows.stop; ++row) {
      const Entry* entries = static_cast<const Entry*>(table.data) +
                             (row - table.axes[0].start) * table.axes[0].stride;
      for (int64_t slot = slots.start; slot < slots.stop; ++slot) {
        const auto entry = static_cast<int64_t>(entries[slot * table.axes[1].stride]);
        if (entry != skip_value) range = Hull(range, Interval::At(entry));
      }
    }
    return range;
  });
}

std::vector<Interval> Summarize(const Array& table, std::optional<int64_t> skip_value) {
  std::vector<Interval> summary;
  const Axis& rows = table.axes[0];
  for (int64_t first = rows.start; first + kRowsOfABlock <= rows.stop(); first += kRowsOfABlock) {
    for (int64_t slot = 0; slot < table.axes[1].size; ++slot) {
      summary.push_back(
          Scan(table, {first, first + kRowsOfABlock}, Interval::At(slot), skip_value));
    }
  }
  return summary;
}

}  // namespace

std::shared_ptr<const TableRanges::Summary> TableRanges::SummaryOf(
    const Array& table, const void* address, std::optional<int64_t> skip_value) {
  const Key key = {static_cast<int64_t>(table.contents_id),
                   reinterpret_cast<intptr_t>(address),
                   static_cast<int64_t>(table.type),
                   table.axes[0].size,
                   table.axes[0].stride,
                   table.axes[1].size,
                   table.axes[1].stride,
                   skip_value.has_value(),
                   skip_value.value_or(0)};
  {
    const ForkSafeLock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->second;
    }
  }
  auto summary = std::make_shared<const Summary>(Summarize(table, skip_value));
  const ForkSafeLock lock(mutex_);
  entries_.emplace_front(key, summary);
  if (entries_.size() > kMostRemembered) entries_.pop_back();
  return summary;
}

Interval TableRanges::Find(const Array& table, const void* address, Interval rows, Interval slots,
                           std::optional<int64_t> skip_value) {
  const int64_t origin = table.axes[0].start;
  const Interval blocks = {(rows.start - origin + kRowsOfABlock - 1) / kRowsOfABlock,
                           (rows.stop - origin) / kRowsOfABlock};
  if (table.contents_id == 0 || rows.empty() || blocks.empty())
    return Scan(table, rows, slots, skip_value);

  const std::shared_ptr<const Summary> summary = SummaryOf(table, address, skip_value);
  Interval range =
      Hull(Scan(table, {rows.start, origin + blocks.start * kRowsOfABlock}, slots, skip_value),
           Scan(table, {origin + blocks.stop * kRowsOfABlock, rows.stop}, slots, skip_value));
  for (int64_t block = blocks.start; block < blocks.stop; ++block) {
    for (int64_t slot = slots.start; slot < slots.stop; ++slot) {
      range = Hull(range, (*summary)[block * table.axes[1].size + slot]);
    }
  }
  return range;
}

}  // namespace stencild::runtime
