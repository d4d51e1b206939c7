// stencild: the daemon, and with --worker or --job-worker one of its workers.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <tuple>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "base/file.h"
#include "base/status.h"
#include "server/affinity.h"
#include "server/daemon.h"
#include "server/jobs/worker/serve.h"
#include "server/order.h"
#include "server/worker_loop.h"

namespace stencild::server {
namespace {

constexpr std::string_view kWorkerFlag = "--worker";
constexpr std::string_view kJobWorkerFlag = "--job-worker";
constexpr int kUsageError = 2;

int DefaultWorkers() {
  constexpr int kMost = 16;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return kMost;
  return std::min(CPU_COUNT(&cores), kMost);
}

// The rest is for temporaries, and for all else on the machine.
int64_t DefaultCpuCapacity() { return sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE); }

CLI::Option* AddSeconds(CLI::App& app, const std::string& name, absl::Duration& value,
                        const std::string& description) {
  const auto is_duration = [](const std::string& text) {
    double seconds = 0;
    return absl::SimpleAtod(text, &seconds) && seconds >= 0 ? ""
                                                            : text + " is not a number of seconds";
  };
  return app
      .add_option_function<double>(
          name, [&value](double seconds) { value = absl::Seconds(seconds); }, description)
      ->check(is_duration)
      ->type_name("SECONDS")
      ->default_str(absl::StrCat(absl::ToDoubleSeconds(value)));
}

CLI::Option* AddSize(CLI::App& app, const std::string& name, int64_t& bytes,
                     const std::string& description) {
  const auto to_bytes = [](const std::string& text) {
    std::string number = text;
    int64_t value = 0;
    // CLI11 accepts a size that is negative, or too large for `bytes`.
    if (!CLI::AsSizeValue(/*kb_is_1000=*/false)(number).empty() ||
        !absl::SimpleAtoi(number, &value) || value < 0) {
      throw CLI::ValidationError(text + " is not a size such as 4096, 500M or 2GiB");
    }
    return number;
  };
  return app.add_option(name, bytes, description)
      ->transform(to_bytes)
      ->type_name("SIZE")
      ->default_str(bytes % (1 << 30) == 0 ? absl::StrCat(bytes >> 30, "GiB")
                                           : absl::StrCat(bytes >> 20, "MiB"));
}

void AddFlags(CLI::App& app, DaemonOptions& options) {
  app.set_version_flag("--version", "stencild " STENCILD_VERSION);
  app.add_option("--listen", options.listen, "unix:PATH, or HOST:PORT on loopback")
      ->type_name("ADDRESS")
      ->required();
  app.add_option("--cache-dir", options.cache.folder, "The cache's folder, on a local disk")
      ->type_name("DIR")
      ->required();
  AddSize(app, "--cache-size", options.cache.capacity,
          "Beyond this, what was used longest ago is evicted")
      ->envname("STENCILD_CACHE_SIZE");
  app.add_option("--workers", options.queue.workers, "How many compilations run at once")
      ->check(CLI::Range(1, 1024).description(""))
      ->capture_default_str()
      ->envname("STENCILD_WORKERS");
  app.add_option("--queue-size", options.queue.max_queued, "How many may wait for a worker")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str()
      ->envname("STENCILD_QUEUE_SIZE");
  AddSeconds(app, "--time-limit", options.queue.worker.time_limit,
             "For one compilation; 0 for none")
      ->envname("STENCILD_TIME_LIMIT");
  AddSize(app, "--memory-limit", options.queue.worker.memory_limit, "For one compiler; 0 for none")
      ->envname("STENCILD_MEMORY_LIMIT");
  AddSeconds(app, "--idle-exit", options.idle_exit, "Exit after so long without work; 0 for never")
      ->envname("STENCILD_IDLE_EXIT");
  AddSeconds(app, "--drain-limit", options.drain_limit,
             "How long accepted work may hold up an exit")
      ->envname("STENCILD_DRAIN_LIMIT");
}

void AddJobFlags(CLI::App& app, JobOptions& options) {
  InventoryOptions& inventory = options.inventory;
  AddSize(app, "--buffer-quota", inventory.quota, "For the buffers of one owner; 0 for none")
      ->envname("STENCILD_BUFFER_QUOTA");
  AddSeconds(app, "--buffer-expiry", inventory.expiry,
             "Delete a buffer after so long unused; 0 for never")
      ->envname("STENCILD_BUFFER_EXPIRY");
  AddSize(app, "--cpu-memory", options.cpu_capacity, "For all buffers on the CPU")
      ->envname("STENCILD_CPU_MEMORY");
  app.add_option("--job-workers", inventory.max_workers,
                 "How many pairs of an owner and a device may hold buffers")
      ->check(CLI::Range(1, 1024).description(""))
      ->capture_default_str()
      ->envname("STENCILD_JOB_WORKERS");
  app.add_option("--job-queue-size", options.queue_size, "How many jobs may wait for one device")
      ->check(CLI::Range(1, 10'000).description(""))
      ->capture_default_str()
      ->envname("STENCILD_JOB_QUEUE_SIZE");
  AddSeconds(app, "--step-limit", inventory.worker.step_limit, "For one step of a job; 0 for none")
      ->envname("STENCILD_STEP_LIMIT");
  AddSize(app, "--job-history", options.history_bytes, "For the records of jobs that have ended")
      ->envname("STENCILD_JOB_HISTORY");
  app.add_option("--confine-workers", inventory.worker.confined,
                 "Whether job workers are kept from files and the network")
      ->type_name("yes|no")
      ->default_str("yes")
      ->envname("STENCILD_CONFINE_WORKERS");
}

// Fills in what follows from the flags.
void Complete(DaemonOptions& options) {
  JobWorkerOptions& job_worker = options.jobs.inventory.worker;
  // This is the compiler that computes the keys, even if its file has since been replaced.
  const std::string program = "/proc/self/exe";
  options.queue.worker.command = {program, std::string(kWorkerFlag)};
  job_worker.command = {program, std::string(kJobWorkerFlag),
                        job_worker.confined ? options.cache.folder : ""};
  if (const int64_t extra = options.queue.worker.memory_limit; extra > 0) {
    job_worker.cpu_memory_limit = std::min(options.jobs.cpu_capacity, INT64_MAX - extra) + extra;
  }
  for (absl::Duration* limit :
       {&options.queue.worker.time_limit, &job_worker.step_limit, &options.jobs.inventory.expiry}) {
    if (*limit == absl::ZeroDuration()) *limit = absl::InfiniteDuration();
  }
}

// Returns in a child process. The parent exits with success when a byte is written to the
// descriptor that is returned, and with failure if that is closed first.
absl::StatusOr<FileDescriptor> Detach() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot detach");
  const FileDescriptor parents(ends[0]);
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot detach");
  if (child == 0) {
    setsid();
    return FileDescriptor(ends[1]);
  }
  close(ends[1]);
  char byte = 0;
  _exit(TEMP_FAILURE_RETRY(read(parents.get(), &byte, 1)) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

int Main(int argc, char** argv) {
  UndoOpenMpBinding();
  if (argc == 4 && argv[1] == kJobWorkerFlag) ServeDevice(argv[3], argv[2]);
  if (argc == 2 && argv[1] == kWorkerFlag) {
    ServeRequests(CompileOrder);
    return EXIT_SUCCESS;
  }
  DaemonOptions options;
  options.queue.workers = DefaultWorkers();
  options.jobs.cpu_capacity = DefaultCpuCapacity();
  bool detach = false;
  CLI::App app("Compiles stencil programs, caches the binaries, and runs jobs.", "stencild");
  AddFlags(app, options);
  AddJobFlags(app, options.jobs);
  app.add_flag("--detach", detach, "Return once the daemon listens, and leave it running");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }
  Complete(options);

  // It stays open until the error is printed, so that whoever waits for the parent finds that.
  const absl::StatusOr<FileDescriptor> parent = detach ? Detach() : FileDescriptor();
  const auto ready = [&] {
    // A parent that has gone needs no telling.
    if (detach) std::ignore = WriteAll(parent->get(), "!");
  };
  const absl::Status status = parent.ok() ? RunDaemon(options, ready) : parent.status();
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "stencild: " << status.message() << '\n';
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace stencild::server

int main(int argc, char** argv) { return stencild::server::Main(argc, argv); }
