// The inventory records which buffers exist, who owns them, where their memory is, and who is using
// them.
//
// The inventory only does the accounting, and never waits for a worker process. Code that uses a
// buffer first takes a Lease, which excludes conflicting uses. The holder of the lease asks the
// worker to allocate, transfer or free the memory, and records the outcome through the lease.
//
// A buffer goes through these states:
//
//   reserved  Reserve() has counted its size, but its owner cannot see it yet.
//   ready     Lease::Publish() has made it visible.
//   lost      Its worker died, or Lease::MarkLost() was called. It is still listed but has no
//             memory. An upload makes it ready again, through Lease::Restore().
//   removed   Lease::Remove() was called, because the buffer was deleted or has expired.

#ifndef STENCILD_SERVER_JOBS_BUFFERS_INVENTORY_H_
#define STENCILD_SERVER_JOBS_BUFFERS_INVENTORY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/access/principal.h"
#include "server/jobs/devices/worker_pool.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// The purpose of a lease. Jobs never conflict with each other, because a device runs one at a time.
// A download may overlap with other downloads and with jobs that only read. kExclusive conflicts
// with all of those. kKeepAlive only prevents expiry, and blocks no other use.
enum class Use { kJobReads, kJobWrites, kDownload, kExclusive, kKeepAlive };

// The worker process that holds a buffer's memory, and the number by which that worker knows it.
struct MemoryLocation {
  std::shared_ptr<JobWorker> worker;
  int64_t storage = 0;
};

class Lease;

// Every buffer that is not lost has a location, and counts against its owner's quota and its
// device's capacity. All such buffers of one owner on one device are in the same worker.
// Thread-safe.
class Inventory {
 public:
  Inventory(v1::ListDevicesResponse devices, InventoryOptions options);

  v1::ListDevicesResponse ListDevices();
  // Replaces the list of devices. `sycl_code` becomes JobWorkerOptions::sycl_code. Requires:
  // `devices` includes every device of the current list.
  void SetDevices(v1::ListDevicesResponse devices, std::string sycl_code);

  // Returns the ids of the devices to try, best first, for a buffer whose request names no device.
  std::vector<std::string> RankDevices(Owner owner);

  // Reserves room for all of `buffers` or for none, and returns a kExclusive lease on each. The
  // buffers are invisible until they are published, and are removed if their leases end before
  // that. Requires: all have size_bytes set, and the same device_id.
  absl::StatusOr<std::vector<Lease>> Reserve(Owner owner, const std::vector<v1::Buffer>& buffers,
                                             const std::string& request_id = "");

  // Returns a lease on the buffer. Fails with FAILED_PRECONDITION if that conflicts with another
  // lease. It first waits briefly for a conflicting transfer to end, because the client may have
  // just cancelled it.
  absl::StatusOr<Lease> Borrow(Owner owner, const std::string& id, Use use);

  absl::StatusOr<v1::Buffer> Get(Owner owner, const std::string& id);
  // Returns the buffer that the request with this id created, if the buffer still exists.
  std::optional<v1::Buffer> FindRequest(Owner owner, const std::string& request_id);
  absl::StatusOr<v1::ListBuffersResponse> List(Owner owner, const std::string& page_token,
                                               int page_size);

  // Returns whether any buffer has contents that would be lost if the daemon exited.
  bool HoldsContents();

  // Does periodic maintenance, and must be called regularly. Returns kExclusive leases on the
  // expired buffers, which the caller should delete.
  std::vector<Lease> RunMaintenance();

  // Kills all workers, and prevents new ones from starting.
  void Abandon();

 private:
  friend class Lease;
  struct Entry;
  using Entries = std::map<int64_t, std::shared_ptr<Entry>, std::greater<>>;

  absl::StatusOr<std::shared_ptr<Entry>> Find(Owner owner, const std::string& id)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  v1::Buffer Describe(Entry& entry) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int64_t BytesOf(absl::FunctionRef<bool(const Entry&)> counts)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int64_t BytesOn(const std::string& device_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Checks that `bytes` more fit the owner's quota and the device, and returns the worker that will
  // hold them.
  absl::StatusOr<std::shared_ptr<JobWorker>> FindRoom(Owner owner, const std::string& device_id,
                                                      int64_t bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Lease Lend(std::shared_ptr<Entry> entry, Use use) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const InventoryOptions options_;
  // The prefix of every buffer id. It is random, so that ids from an earlier run of the daemon can
  // be recognised.
  const std::string id_prefix_;

  absl::Mutex mutex_;
  v1::ListDevicesResponse devices_ ABSL_GUARDED_BY(mutex_);
  WorkerPool workers_ ABSL_GUARDED_BY(mutex_);
  // Keyed by the number at the end of the buffer's id, newest first.
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  // The last numbers given to a buffer and to a storage. Numbers are never reused.
  int64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t last_storage_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The right to use a buffer for one purpose, until the lease is destroyed. The inventory must
// outlive the lease.
class Lease {
 public:
  Lease(Lease&&) = default;
  ~Lease();

  // Returns the constant part of the buffer's description, which excludes its state.
  const v1::Buffer& buffer() const;
  Use use() const { return use_; }

  // Returns the location of the buffer's memory. Fails with DATA_LOSS if the buffer is lost.
  absl::StatusOr<MemoryLocation> Locate() const;

  // The remaining methods require a kExclusive lease, or a kJobWrites lease of the running job.

  // Lets the owner see, use and delete a reserved buffer. The lease becomes kKeepAlive.
  void Publish();
  // Marks the buffer as lost, which releases its quota. Requires: its memory has been freed.
  void MarkLost(const std::string& cause);
  // Gives a lost buffer a new location. The caller must then allocate the memory there.
  absl::StatusOr<MemoryLocation> Restore();
  // Hides the buffer, and removes it when the lease ends. Requires: its memory has been freed.
  void Remove();

 private:
  friend class Inventory;
  Lease(Inventory& inventory, std::shared_ptr<Inventory::Entry> entry, Use use)
      : inventory_(inventory), entry_(std::move(entry)), use_(use) {}

  Inventory& inventory_;
  std::shared_ptr<Inventory::Entry> entry_;
  Use use_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_BUFFERS_INVENTORY_H_
