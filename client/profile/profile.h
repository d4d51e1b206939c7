// Collects the time and the bytes of the calls that this process makes, by program and by kernel.

#ifndef STENCILD_CLIENT_PROFILE_PROFILE_H_
#define STENCILD_CLIENT_PROFILE_PROFILE_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::profile {

using Clock = std::chrono::steady_clock;

struct Totals {
  int64_t calls = 0;
  Clock::duration time{};
  int64_t bytes = 0;
};

struct KernelRow {
  Totals totals;
  // Ranges of source lines, as in "solver.py:12-15, 20".
  std::string lines;
};

// One binary. Its time includes the runtime's own work, and so exceeds the sum of its kernels'.
struct ProgramRow {
  std::string name;
  Totals totals;
  std::vector<KernelRow> kernels;
  // What a copy achieves on its device, in bytes per second, or zero if that is unknown.
  double bandwidth = 0;
};

// One call, or one run of a kernel.
struct Event {
  // An index into Profile::programs, and one into that row's kernels or kNone.
  int program = 0;
  int kernel = kNone;
  int64_t thread = 0;
  Clock::time_point start;
  Clock::duration time{};
  int64_t bytes = 0;
};

struct Profile {
  // Later events count towards the rows, but are not kept.
  static constexpr size_t kMostEvents = 1'000'000;

  std::vector<ProgramRow> programs;
  std::vector<Event> events;
  // The index of each row, by its program's name and its artifact's digest.
  std::map<std::pair<std::string, std::string>, int> rows;
};

// Adds the calls of all threads to a profile for as long as it lives. Thread-safe.
class Collector {
 public:
  Collector();
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  Profile Read() const;

 private:
  Profile profile_;
};

// Returns whether any Collector lives. If $STENCILD_PROFILE names a file, the first call starts one
// for the rest of the process. At exit it prints its table, and writes its trace to that file.
bool IsCollecting();

// What a call runs. The reference backend's plan is empty.
struct Binary {
  const ir::Program& program;
  const v1::Plan& plan;
  const std::string& digest;
};

// Calls `run`, within an NVTX range, and adds it to every living Collector.
absl::Status Observe(const Binary& binary, absl::FunctionRef<absl::Status()> run);

}  // namespace stencild::profile

#endif  // STENCILD_CLIENT_PROFILE_PROFILE_H_
