// Which buffers exist, whose they are, where their memory lies, and who is using them.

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

// What a buffer is borrowed for. Jobs never conflict with each other, since a device runs one at a
// time. A download goes with other downloads and with jobs that read. kAlone goes with nothing.
// kKeep only holds off the expiry, and is in nobody's way.
enum class Use { kJobReads, kJobWrites, kDownload, kAlone, kKeep };

// Where a buffer's memory lies.
struct Place {
  std::shared_ptr<JobWorker> worker;
  int64_t storage = 0;
};

class Lease;

// It only keeps the books, and never waits for a worker: memory is taken and freed by the holder of
// a lease. A buffer has a place, which counts against its owner's quota and its device's capacity,
// unless it is lost. So all of an owner's buffers on a device that are not lost share one worker.
// Thread-safe.
class Inventory {
 public:
  Inventory(v1::ListDevicesResponse devices, InventoryOptions options);

  v1::ListDevicesResponse ListDevices();
  // `sycl_code` is for JobWorkerOptions. Requires: no device is left out that it has had.
  void SetDevices(v1::ListDevicesResponse devices, std::string sycl_code);

  // The devices on which to try a buffer whose owner has named none, from the best.
  std::vector<std::string> RankDevices(Owner owner);

  // Sets room aside for new buffers, for all or for none. Their leases are for kAlone. Nobody else
  // sees them until they are published, and they vanish if they are not.
  // Requires: they have their sizes, and the same device_id.
  absl::StatusOr<std::vector<Lease>> Reserve(Owner owner, const std::vector<v1::Buffer>& buffers,
                                             const std::string& request_id = "");

  // Fails with FAILED_PRECONDITION if another use is in the way. A transfer is given a moment to
  // end, since its client may have broken it off just now.
  absl::StatusOr<Lease> Borrow(Owner owner, const std::string& id, Use use);

  absl::StatusOr<v1::Buffer> Get(Owner owner, const std::string& id);
  std::optional<v1::Buffer> FindRequest(Owner owner, const std::string& request_id);
  absl::StatusOr<v1::ListBuffersResponse> List(Owner owner, const std::string& page_token,
                                               int page_size);

  // Whether any buffer has contents that an exit would lose.
  bool HoldsContents();

  // To be called every so often. Returns leases for kAlone on the buffers that have expired.
  std::vector<Lease> Tend();

  // Kills all workers, and starts no others.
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
  // The worker to hold so many more bytes, if they fit.
  absl::StatusOr<std::shared_ptr<JobWorker>> FindRoom(Owner owner, const std::string& device_id,
                                                      int64_t bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Lease Lend(std::shared_ptr<Entry> entry, Use use) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const InventoryOptions options_;
  // Begins every id, and differs from that of the daemon's earlier runs.
  const std::string id_prefix_;

  absl::Mutex mutex_;
  v1::ListDevicesResponse devices_ ABSL_GUARDED_BY(mutex_);
  WorkerPool workers_ ABSL_GUARDED_BY(mutex_);
  // By the numbers that end their ids, from the newest.
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  // Of buffers and of storages. Neither is ever used twice.
  int64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t last_storage_ ABSL_GUARDED_BY(mutex_) = 0;
};

// One use of a buffer, which lasts as long as the lease. The inventory must outlive it.
class Lease {
 public:
  Lease(Lease&&) = default;
  ~Lease();

  // Without its state, which may change.
  const v1::Buffer& buffer() const;
  Use use() const { return use_; }

  // Fails with DATA_LOSS if the buffer is lost.
  absl::StatusOr<Place> Locate() const;

  // The rest requires that the lease is for kAlone, or for the running job's writes.

  // Lets the owner see, use and delete a reserved buffer. From now on the lease is for kKeep.
  void Publish();
  // Takes the buffer's place away. Requires: its memory has been freed.
  void MarkLost(const std::string& cause);
  // Gives a lost buffer a new place, whose memory is yet to be taken.
  absl::StatusOr<Place> Restore();
  // The buffer vanishes. Requires: its memory has been freed.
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
