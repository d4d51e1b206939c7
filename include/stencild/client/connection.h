#ifndef STENCILD_CLIENT_CONNECTION_H_
#define STENCILD_CLIENT_CONNECTION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace stencild {

class Caller;

namespace v1 {
class CompileResponse;
class Program;
class Variant;
}  // namespace v1

struct CompileReceipt {
  // `key` identifies the request in the cache, and `digest` the resulting artifact. Each is a
  // SHA-256 in hexadecimal.
  std::string key;
  std::string digest;
  bool cache_hit = false;
};

struct BackendListing {
  std::string name;
  std::string version;
  std::vector<std::string> targets;
  // The reason why the daemon cannot compile with this backend, or empty if it can.
  std::string unavailable;
};

// stencild/v1/service.proto says what each number counts.
struct DaemonStatistics {
  std::string version;
  int process_id = 0;
  int64_t compilations = 0;
  int64_t failed_compilations = 0;
  int64_t hits = 0;
  int64_t misses = 0;
  int64_t rejections = 0;
  int64_t queued = 0;
  int64_t running = 0;
  int64_t cache_entries = 0;
  int64_t cache_bytes = 0;
  int64_t cache_capacity_bytes = 0;
  int64_t cache_faults = 0;
  int64_t upstream_fetches = 0;
  int64_t upstream_failures = 0;
  int64_t refusals = 0;
};

struct CacheListing {
  std::string key;
  std::string digest;
  int64_t size_bytes = 0;
  std::string label;
  absl::Time last_use;
};

// A connection to a daemon. Thread-safe.
//
// A compilation waits while the daemon's queue is full. The connection keeps working if the daemon
// is restarted between calls. A call fails with UNAVAILABLE within seconds if no daemon answers.
// gRPC does not survive fork(), so every call fails with FAILED_PRECONDITION in the child of a
// process that has connected.
class Connection {
 public:
  // Connects to `address` (unix:PATH or HOST:PORT). If that is empty, connects to
  // $STENCILD_ADDRESS, and without it to this user's own daemon, which is started if need be.
  // The environment gives the credentials and strict mode, as docs/reference/access.md and
  // docs/guides/cache.md say.
  static absl::StatusOr<std::shared_ptr<Connection>> Open(const std::string& address = "");

  // Asks the daemon that Open() would reach to finish its work, and waits until it has exited. This
  // never starts a daemon: it returns false if the user's own daemon is meant and is not running.
  static absl::StatusOr<bool> StopDaemon(const std::string& address = "");

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  std::string address() const;

  // Compiles `program`, or finds it in the cache. With a `stage`, the digest names the text of that
  // stage of the compiler, and not an artifact. The first time that the daemon compiles because its
  // upstream has failed, this prints a notice on standard error.
  absl::StatusOr<CompileReceipt> Compile(const v1::Program& program, const v1::Variant& variant,
                                         const std::string& stage = "");

  // Returns the serialised artifact, after checking it against `digest`.
  absl::StatusOr<std::string> Fetch(const std::string& digest);

  absl::StatusOr<std::vector<BackendListing>> ListBackends();
  absl::StatusOr<DaemonStatistics> Statistics();

  // Returns every entry of the cache, ordered by key.
  absl::StatusOr<std::vector<CacheListing>> ListCache();

  // Deletes every entry of the cache, and returns how many there were.
  absl::StatusOr<int64_t> ClearCache();

 private:
  friend class JobClient;
  friend class TuningClient;

  explicit Connection(std::unique_ptr<Caller> caller);

  absl::StatusOr<v1::CompileResponse> Request(const v1::Program& program,
                                              const v1::Variant& variant, const std::string& stage);

  std::unique_ptr<Caller> caller_;
  std::atomic<bool> has_given_notice_ = false;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_CONNECTION_H_
