#include "runtime/gpu/host_tables.h"

#include <algorithm>
#include <list>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

using HostCopy = std::shared_ptr<const std::vector<char>>;

// This is enough for all of ICON's tables on a grid of about two million cells.
constexpr int64_t kMostRememberedBytes = int64_t{512} << 20;
constexpr size_t kMostRemembered = 256;

// One cache serves all programs, because the programs of a model share a few tables.
class RememberedCopies {
 public:
  // A table's contents_id, and the range of its addresses.
  using Key = std::pair<uint64_t, Interval>;

  HostCopy Find(const Key& key) {
    const absl::MutexLock lock(&mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->second;
  }

  void Add(const Key& key, HostCopy copy) {
    const absl::MutexLock lock(&mutex_);
    while (!entries_.empty() && (bytes_ + key.second.size() > kMostRememberedBytes ||
                                 entries_.size() == kMostRemembered)) {
      bytes_ -= entries_.back().first.second.size();
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::move(copy));
    bytes_ += key.second.size();
  }

 private:
  using Entry = std::pair<Key, HostCopy>;

  absl::Mutex mutex_;
  // The most recently used entry is first.
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

absl::StatusOr<HostCopy> CopyOf(const Array& table, const char* lowest, const GpuDevice& device,
                                Stream stream) {
  static auto* const remembered = new RememberedCopies;
  const RememberedCopies::Key key = {table.contents_id, Bytes(table)};
  if (HostCopy copy = remembered->Find(key)) return copy;
  auto copy = std::make_shared<std::vector<char>>(key.second.size());
  RETURN_IF_ERROR(device.Download(copy->data(), lowest, key.second.size(), stream));
  if (table.contents_id != 0) remembered->Add(key, copy);
  return copy;
}

}  // namespace

absl::StatusOr<HostTables> DownloadTables(const GpuDevice& device, const Signature& signature,
                                          absl::Span<const Argument> arguments, Stream stream) {
  HostTables host{.arguments = {arguments.begin(), arguments.end()}};
  for (ParameterId id = 0; id < signature.parameters.size(); ++id) {
    if (signature.parameters[id].kind != ParameterKind::kTable) continue;
    auto& table = std::get<Array>(host.arguments[id]);
    if (table.empty()) continue;
    const int64_t before = reinterpret_cast<intptr_t>(table.data) - Bytes(table).start;
    ASSIGN_OR_RETURN(HostCopy copy,
                     CopyOf(table, static_cast<const char*>(table.data) - before, device, stream));
    table.data = const_cast<char*>(copy->data()) + before;
    host.copies.push_back(std::move(copy));
  }
  return host;
}

}  // namespace stencild::runtime
