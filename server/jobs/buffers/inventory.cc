#include "server/jobs/buffers/inventory.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/jobs/devices/devices.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {
namespace {

constexpr int kMaxBuffersOfAnOwner = 8192;
constexpr absl::Duration kTimeForATransferToEnd = absl::Seconds(2);

constexpr absl::string_view kIdStart = "buffer-";

std::string NewIdPrefix() { return absl::StrFormat("%s%08x-", kIdStart, std::random_device()()); }

bool Conflict(Use a, Use b) {
  if (a == Use::kExclusive || b == Use::kExclusive) return true;
  return std::min(a, b) == Use::kJobWrites && std::max(a, b) == Use::kDownload;
}

}  // namespace

// One buffer. The non-const members are guarded by the inventory's mutex.
struct Inventory::Entry {
  // Returns whether the buffer is lost. If its worker has died, this marks it as lost first.
  bool IsLost() {
    if (location.worker != nullptr && !location.worker->death().ok()) {
      loss = std::string(std::exchange(location, {}).worker->death().message());
    }
    return location.worker == nullptr;
  }

  int& Leases(Use use) { return leases[static_cast<int>(use)]; }
  bool InUse() const { return leases != decltype(leases){}; }
  bool IsBarredBy(Use other, Use wanted) { return Leases(other) > 0 && Conflict(other, wanted); }

  const int64_t number;
  const Owner owner;
  const v1::Buffer buffer;
  const std::string request_id;

  // `place.worker` is null if the buffer is lost. `loss` then gives the reason.
  MemoryLocation location;
  std::string loss;
  bool published = false;
  std::array<int, static_cast<int>(Use::kKeepAlive) + 1> leases{};
  absl::Time last_use;
};

Inventory::Inventory(v1::ListDevicesResponse devices, InventoryOptions options)
    : options_(std::move(options)),
      id_prefix_(NewIdPrefix()),
      devices_(std::move(devices)),
      workers_(options_.worker, options_.max_workers) {}

v1::ListDevicesResponse Inventory::ListDevices() {
  const absl::MutexLock lock(&mutex_);
  v1::ListDevicesResponse list = devices_;
  for (v1::Device& device : *list.mutable_devices()) device.set_used_bytes(BytesOn(device.id()));
  return list;
}

void Inventory::SetDevices(v1::ListDevicesResponse devices, std::string sycl_code) {
  const absl::MutexLock lock(&mutex_);
  devices_ = std::move(devices);
  workers_.set_sycl_code(std::move(sycl_code));
}

std::vector<std::string> Inventory::RankDevices(Owner owner) {
  const absl::MutexLock lock(&mutex_);
  // Prefer the device of the owner's newest buffer, because a job needs all its buffers on one
  // device.
  const auto newest = std::ranges::find_if(entries_, [&](const auto& listed) {
    return listed.second->owner == owner && !listed.second->IsLost();
  });
  std::multimap<std::pair<bool, int64_t>, std::string, std::greater<>> ranked;
  for (const v1::Device& device : devices_.devices()) {
    if (device.backend() != devices_.devices(0).backend()) break;
    const bool has_newest =
        newest != entries_.end() && newest->second->buffer.device_id() == device.id();
    ranked.emplace(std::pair(has_newest, device.capacity_bytes() - BytesOn(device.id())),
                   device.id());
  }
  std::vector<std::string> ids;
  for (const auto& [rank, id] : ranked) ids.push_back(id);
  return ids;
}

absl::StatusOr<std::vector<Lease>> Inventory::Reserve(Owner owner,
                                                      const std::vector<v1::Buffer>& buffers,
                                                      const std::string& request_id) {
  std::vector<Lease> leases;
  if (buffers.empty()) return leases;
  const absl::MutexLock lock(&mutex_);
  const int64_t held =
      std::ranges::count(entries_, owner, [](const auto& listed) { return listed.second->owner; });
  if (held + std::ssize(buffers) > kMaxBuffersOfAnOwner) {
    return absl::ResourceExhaustedError(absl::StrCat("an owner may have ", kMaxBuffersOfAnOwner,
                                                     " buffers, and you have ", held,
                                                     " and ask for ", buffers.size()));
  }
  int64_t bytes = 0;
  for (const v1::Buffer& buffer : buffers) bytes += buffer.size_bytes();
  ASSIGN_OR_RETURN(const auto worker, FindRoom(owner, buffers[0].device_id(), bytes));
  for (v1::Buffer buffer : buffers) {
    const int64_t number = ++last_number_;
    buffer.set_id(absl::StrCat(id_prefix_, number));
    entries_[number] = std::make_shared<Entry>(Entry{number, owner, std::move(buffer), request_id,
                                                     MemoryLocation{worker, ++last_storage_}});
    leases.push_back(Lend(entries_[number], Use::kExclusive));
  }
  return leases;
}

absl::StatusOr<Lease> Inventory::Borrow(Owner owner, const std::string& id, Use use) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(std::shared_ptr<Entry> entry, Find(owner, id));
  const auto transfers_allow = [&] {
    return !entry->IsBarredBy(Use::kDownload, use) && !entry->IsBarredBy(Use::kExclusive, use);
  };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&transfers_allow), kTimeForATransferToEnd)) {
    return absl::FailedPreconditionError(absl::StrCat(id, " is being transferred"));
  }
  // The buffer may have been deleted during the wait.
  RETURN_IF_ERROR(Find(owner, id).status());
  if (entry->IsBarredBy(Use::kJobReads, use) || entry->IsBarredBy(Use::kJobWrites, use)) {
    return absl::FailedPreconditionError(
        absl::StrCat(id, " is in use by a job: wait for that to end, or cancel it"));
  }
  return Lend(std::move(entry), use);
}

absl::StatusOr<v1::Buffer> Inventory::Get(Owner owner, const std::string& id) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Entry> entry, Find(owner, id));
  return Describe(*entry);
}

std::optional<v1::Buffer> Inventory::FindRequest(Owner owner, const std::string& request_id) {
  if (request_id.empty()) return std::nullopt;
  const absl::MutexLock lock(&mutex_);
  for (const auto& [number, entry] : entries_) {
    if (entry->owner == owner && entry->published && entry->request_id == request_id)
      return Describe(*entry);
  }
  return std::nullopt;
}

absl::StatusOr<v1::ListBuffersResponse> Inventory::List(Owner owner, const std::string& page_token,
                                                        int page_size) {
  ASSIGN_OR_RETURN(int64_t below, ParsePageToken(page_token));
  v1::ListBuffersResponse page;
  size_t bytes = 0;
  const absl::MutexLock lock(&mutex_);
  for (auto next = entries_.upper_bound(below); next != entries_.end(); ++next) {
    Entry& entry = *next->second;
    if (entry.owner != owner || !entry.published) continue;
    if (page.buffers_size() == page_size || bytes > kMaxPageBytes) {
      page.set_next_page_token(absl::StrCat(below));
      break;
    }
    bytes += (*page.add_buffers() = Describe(entry)).ByteSizeLong();
    below = entry.number;
  }
  return page;
}

bool Inventory::HoldsContents() {
  const absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(entries_, [](const auto& listed) { return !listed.second->IsLost(); });
}

std::vector<Lease> Inventory::RunMaintenance() {
  std::vector<Lease> expired;
  const absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  for (const auto& [number, entry] : entries_) {
    // Called for its side effect: it drops the reference to a dead worker.
    entry->IsLost();
    if (!entry->InUse() && now - entry->last_use >= options_.expiry)
      expired.push_back(Lend(entry, Use::kExclusive));
  }
  workers_.RunMaintenance();
  return expired;
}

void Inventory::Abandon() {
  const absl::MutexLock lock(&mutex_);
  workers_.Abandon();
}

absl::StatusOr<std::shared_ptr<Inventory::Entry>> Inventory::Find(Owner owner,
                                                                  const std::string& id) {
  if (id.empty()) return Invalid("a buffer's id is missing");
  absl::string_view digits = id;
  if (int64_t number = 0;
      absl::ConsumePrefix(&digits, id_prefix_) && absl::SimpleAtoi(digits, &number)) {
    const auto found = entries_.find(number);
    if (found != entries_.end() && found->second->owner == owner && found->second->published &&
        found->second->buffer.id() == id) {
      found->second->last_use = absl::Now();
      return found->second;
    }
  } else if (!id.starts_with(id_prefix_) && absl::StartsWith(id, kIdStart) &&
             id.rfind('-') + 1 == id_prefix_.size()) {
    return absl::DataLossError(
        absl::StrCat("the buffer ", QuotedName(id),
                     " is of another daemon, or was lost when this one was restarted"));
  }
  return absl::NotFoundError(absl::StrCat("you have no buffer ", QuotedName(id),
                                          "; it may have been deleted, or have expired"));
}

v1::Buffer Inventory::Describe(Entry& entry) const {
  v1::Buffer buffer = entry.buffer;
  buffer.set_state(entry.IsLost() ? v1::Buffer::LOST : v1::Buffer::READY);
  buffer.set_loss(entry.loss);
  if (!entry.InUse() && options_.expiry != absl::InfiniteDuration()) {
    SetTime(*buffer.mutable_expire_time(), entry.last_use + options_.expiry);
  }
  return buffer;
}

int64_t Inventory::BytesOf(absl::FunctionRef<bool(const Entry&)> counts) {
  int64_t bytes = 0;
  for (const auto& [number, entry] : entries_) {
    if (counts(*entry) && !entry->IsLost()) bytes += entry->buffer.size_bytes();
  }
  return bytes;
}

int64_t Inventory::BytesOn(const std::string& device_id) {
  return BytesOf([&](const Entry& entry) { return entry.buffer.device_id() == device_id; });
}

absl::StatusOr<std::shared_ptr<JobWorker>> Inventory::FindRoom(Owner owner,
                                                               const std::string& device_id,
                                                               int64_t bytes) {
  ASSIGN_OR_RETURN(const v1::Device device, DeviceNamed(devices_, device_id));
  const int64_t held = BytesOf([&](const Entry& entry) { return entry.owner == owner; });
  if (options_.quota > 0 && bytes > options_.quota - held) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you hold ", held, " bytes, and ", bytes,
                     " more would exceed the daemon's --buffer-quota of ", options_.quota));
  }
  if (const int64_t room = device.capacity_bytes() - BytesOn(device_id); bytes > room) {
    return absl::ResourceExhaustedError(
        absl::StrCat(device_id, " has room for ", room, " more bytes, and not for ", bytes));
  }
  return workers_.WorkerFor(owner, device_id);
}

Lease Inventory::Lend(std::shared_ptr<Entry> entry, Use use) {
  ++entry->Leases(use);
  return {*this, std::move(entry), use};
}

Lease::~Lease() {
  if (entry_ == nullptr) return;
  const absl::MutexLock lock(&inventory_.mutex_);
  --entry_->Leases(use_);
  entry_->last_use = absl::Now();
  if (!entry_->published) inventory_.entries_.erase(entry_->number);
}

const v1::Buffer& Lease::buffer() const { return entry_->buffer; }

absl::StatusOr<MemoryLocation> Lease::Locate() const {
  const absl::MutexLock lock(&inventory_.mutex_);
  if (!entry_->IsLost()) return entry_->location;
  const std::string& label = buffer().label();
  return absl::DataLossError(absl::StrCat(buffer().id(),
                                          label.empty() ? "" : " (" + QuotedName(label) + ")",
                                          " is lost: ", entry_->loss));
}

void Lease::Publish() {
  const absl::MutexLock lock(&inventory_.mutex_);
  entry_->published = true;
  --entry_->Leases(use_);
  use_ = Use::kKeepAlive;
  ++entry_->Leases(use_);
}

void Lease::MarkLost(const std::string& cause) {
  const absl::MutexLock lock(&inventory_.mutex_);
  if (entry_->IsLost()) return;
  entry_->location = {};
  entry_->loss = cause;
}

absl::StatusOr<MemoryLocation> Lease::Restore() {
  const absl::MutexLock lock(&inventory_.mutex_);
  ASSIGN_OR_RETURN(auto worker,
                   inventory_.FindRoom(entry_->owner, buffer().device_id(), buffer().size_bytes()));
  entry_->loss.clear();
  return entry_->location = {std::move(worker), ++inventory_.last_storage_};
}

void Lease::Remove() {
  const absl::MutexLock lock(&inventory_.mutex_);
  entry_->published = false;
}

}  // namespace stencild::server
