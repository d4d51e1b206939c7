// Serialises requests that have the same request id.

#ifndef STENCILD_SERVER_JOBS_REQUEST_ID_LOCK_H_
#define STENCILD_SERVER_JOBS_REQUEST_ID_LOCK_H_

#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "server/access/principal.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {

// A retry may arrive while the first attempt is still being served. This lock makes the retry wait,
// so that it finds the buffer or job that the first attempt created. Thread-safe.
class RequestIdLock {
 public:
  // Runs `serve` once no other request with this owner and id is being served.
  absl::Status Take(Owner owner, const std::string& request_id,
                    absl::FunctionRef<absl::Status()> serve) {
    if (request_id.empty()) return serve();
    RETURN_IF_ERROR(CheckShort("request_id", request_id));
    const std::pair key(owner, request_id);
    {
      const absl::MutexLock lock(&mutex_);
      while (!being_served_.insert(key).second) released_.Wait(&mutex_);
    }
    absl::Status status = serve();
    const absl::MutexLock lock(&mutex_);
    being_served_.erase(key);
    released_.SignalAll();
    return status;
  }

 private:
  absl::Mutex mutex_;
  absl::CondVar released_;
  absl::flat_hash_set<std::pair<Owner, std::string>> being_served_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_REQUEST_ID_LOCK_H_
