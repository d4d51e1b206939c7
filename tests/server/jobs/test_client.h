// A user of a real daemon's buffers and jobs, with shorthand for the usual requests.

#ifndef STENCILD_TESTS_SERVER_JOBS_TEST_CLIENT_H_
#define STENCILD_TESTS_SERVER_JOBS_TEST_CLIENT_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stencild/base/array.h"
#include "tests/end_to_end/processes.h"
#include "tests/server/jobs/stock_client.h"
#include "tests/status_matchers.h"

namespace stencild {

inline constexpr int64_t kMebibyte = 1 << 20;
// More steps than any test waits for.
inline constexpr int64_t kEndless = int64_t{1} << 50;

v1::Chunk ChunkOf(std::string data);

// A string is a buffer's id.
using Arguments = std::map<std::string, std::variant<std::string, double, int64_t>>;
v1::Call CallOf(const std::string& source, const Arguments& arguments);
v1::SubmitJobRequest JobOf(const std::vector<v1::Call>& calls, int64_t steps = 1);
void AddSwap(v1::SubmitJobRequest& request, const std::string& first, const std::string& second);

// Adds one to a field of f64 along K in each step, in place.
v1::SubmitJobRequest Counting(const std::string& buffer, int64_t steps);

// Methods that return no status end the test if they fail.
class TestClient : public StockClient {
 public:
  // Its buffers go to `device`, or with none, where the daemon likes.
  explicit TestClient(const Daemon& daemon, std::string device = "cpu")
      : StockClient(daemon.address()), device_(std::move(device)) {}
  // Opens the daemon's socket in `folder` to all users, and connects as one. Requires: root.
  static TestClient As(uid_t user, const TemporaryFolder& folder);

  v1::Buffer Describe(ScalarType type, const std::vector<Axis>& axes) const;
  // These return the id of the new buffer.
  std::string Zeros(ScalarType type, const std::vector<Axis>& axes) const;
  template <typename T>
  std::string Put(const std::vector<T>& values, const std::vector<Axis>& axes) const {
    std::string id = Zeros(TypeOf<T>(), axes);
    Unwrap(Upload(id, values));
    return id;
  }
  std::string Column(const std::vector<double>& values) const {
    return Put(values, {{"K", 0, std::ssize(values)}});
  }

  absl::StatusOr<v1::Buffer> UploadBytes(const std::string& id, absl::string_view bytes) const;
  template <typename T>
  absl::StatusOr<v1::Buffer> Upload(const std::string& id, const std::vector<T>& values) const {
    return UploadBytes(id,
                       {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }

  absl::StatusOr<std::string> Download(const std::string& id) const;
  template <typename T = double>
  std::vector<T> Values(const std::string& id) const {
    const std::string bytes = Unwrap(Download(id));
    std::vector<T> values(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
    return values;
  }

  // Of all owners, on all devices.
  int64_t UsedBytes() const;

  // Returns the job's id once it has completed a step.
  std::string Start(const v1::SubmitJobRequest& request) const;
  // These return the whole job once it has ended.
  v1::Job Await(const std::string& id) const;
  v1::Job Run(const v1::SubmitJobRequest& request) const {
    return Await(Unwrap(SubmitJob(request)).id());
  }

 private:
  explicit TestClient(StockClient client) : StockClient(std::move(client)) {}

  std::string device_ = "cpu";
};

// The daemon's living job workers.
std::vector<pid_t> JobWorkersOf(const Daemon& daemon);

// A number in /proc/PID/status, such as "Threads". A size is in KiB.
int64_t StatusNumber(pid_t process, const std::string& name);

inline std::string Outline(const v1::Job& job) {
  return absl::StrCat(v1::Job::State_Name(job.state()), " after ", job.completed_steps(),
                      " steps, code ", job.error().code(), ": ", job.error().message());
}

MATCHER(Succeeded, "") {
  *result_listener << Outline(arg);
  return arg.state() == v1::Job::SUCCEEDED && arg.completed_steps() == arg.steps();
}

MATCHER_P3(EndedAs, state, code, text, "") {
  *result_listener << Outline(arg);
  return arg.state() == state && arg.error().code() == static_cast<int>(code) &&
         arg.error().message().find(text) != std::string::npos;
}

}  // namespace stencild

#endif  // STENCILD_TESTS_SERVER_JOBS_TEST_CLIENT_H_
