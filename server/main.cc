// The entry point of stencild. It runs the daemon, or a worker process if it is given one of the
// internal flags below.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "backends/sycl/sycl.h"
#include "base/os/file.h"
#include "base/status.h"
#include "server/compile/compile_task.h"
#include "server/daemon.h"
#include "server/flags.h"
#include "server/jobs/devices/devices.h"
#include "server/jobs/devices/sycl_discovery.h"
#include "server/jobs/worker/serve.h"
#include "server/log.h"
#include "server/process/affinity.h"
#include "server/process/worker_loop.h"

namespace stencild::server {
namespace {

constexpr std::string_view kWorkerFlag = "--worker";
constexpr std::string_view kVerifierFlag = "--verifier";
constexpr std::string_view kJobWorkerFlag = "--job-worker";
constexpr std::string_view kGpuDiscoveryFlag = "--gpu-discovery";
constexpr std::string_view kSyclDiscoveryFlag = "--sycl-discovery";

// Returns whether the daemon changes its working directory to "/". A user's private daemon outlives
// the client that started it, and must not keep that client's directory from being unmounted.
bool LeavesItsFolder(const DaemonOptions& options) {
  return options.detach && options.access.is_private;
}

void AnchorSocket(std::string& address) {
  const std::string prefix = "unix:";
  if (!address.starts_with(prefix) || address == prefix) return;
  std::error_code ignored;
  address = prefix + std::filesystem::absolute(address.substr(prefix.size()), ignored).string();
}

// Passes the SYCL options through the environment, because the workers start the compiler. A
// relative path is made absolute, because the compiler runs in a directory of its own.
void PassOnSyclOptions(const DaemonOptions& options) {
  std::string compiler = options.sycl_compiler;
  std::error_code ignored;
  if (compiler.find('/') != std::string::npos)
    compiler = std::filesystem::absolute(compiler, ignored);
  setenv(backends::sycl::kCompilerVariable, compiler.c_str(), 1);
  setenv(backends::sycl::kFlagsVariable, options.sycl_flags.c_str(), 1);
}

// Fills in the options that are derived from the flags.
void Complete(DaemonOptions& options) {
  JobWorkerOptions& job_worker = options.jobs.inventory.worker;
  // Workers must run the same binary that computes the keys, even if its file has been replaced.
  const std::string program = "/proc/self/exe";
  options.queue.worker.command = {program, std::string(kWorkerFlag)};
  job_worker.command = {program, std::string(kJobWorkerFlag)};
  options.jobs.gpu_discovery = {program, std::string(kGpuDiscoveryFlag)};
  options.jobs.sycl_discovery = {program, std::string(kSyclDiscoveryFlag)};
  Credentials& credentials = options.upstream.credentials;
  for (std::string* path :
       {&options.cache.folder, &options.access.access_file, &options.access.server_cert,
        &options.access.server_key, &options.access.client_ca, &credentials.token_file,
        &credentials.ca_file, &credentials.cert_file, &credentials.key_file}) {
    if (path->empty()) continue;
    std::error_code ignored;
    *path = std::filesystem::absolute(*path, ignored);
    if (!job_worker.confined) continue;
    job_worker.command.push_back(*path);
    options.jobs.sycl_discovery.push_back(*path);
  }
  if (LeavesItsFolder(options)) {
    for (std::string& address : options.listen) AnchorSocket(address);
    for (std::string& address : options.upstream.addresses) AnchorSocket(address);
  }
  if (const int64_t extra = options.queue.worker.memory_limit; extra > 0) {
    job_worker.cpu_memory_limit = std::min(options.jobs.cpu_capacity, INT64_MAX - extra) + extra;
  }
  for (absl::Duration* limit :
       {&options.queue.worker.time_limit, &job_worker.step_limit, &options.jobs.inventory.expiry,
        &options.upstream.timeout, &options.client_timeout}) {
    if (*limit == absl::ZeroDuration()) *limit = absl::InfiniteDuration();
  }
  options.jobs.transfer_timeout = options.client_timeout;
  options.verifier = options.queue.worker;
  options.verifier.command = {program, std::string(kVerifierFlag)};
}

// Forks, and returns only in the child. The parent exits with success when a byte is written to the
// returned descriptor, and with failure if the descriptor is closed first.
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
  // The arguments are the paths to hide from the worker, followed by the device's id.
  if (argc >= 3 && argv[1] == kJobWorkerFlag)
    ServeDevice(argv[argc - 1], {argv + 2, argv + argc - 1});
  if (argc == 2 && argv[1] == kGpuDiscoveryFlag) {
    ServeRequests([](const std::string& /*request*/) { return DescribeGpus(); });
    return EXIT_SUCCESS;
  }
  if (argc >= 2 && argv[1] == kSyclDiscoveryFlag) {
    ServeRequests([&](const std::string& code) {
      return DescribeSyclDevices(code, {argv + 2, argv + argc});
    });
    return EXIT_SUCCESS;
  }
  if (argc == 2 && (argv[1] == kWorkerFlag || argv[1] == kVerifierFlag)) {
    ServeRequests(argv[1] == kWorkerFlag ? RunCompileTask : DescribeCompileTask);
    return EXIT_SUCCESS;
  }
  std::variant<DaemonOptions, int> read = ReadOptions(argc, argv);
  if (const int* status = std::get_if<int>(&read)) return *status;
  DaemonOptions& options = *std::get_if<DaemonOptions>(&read);
  Complete(options);
  PassOnSyclOptions(options);
  SetLogFormat(options.log_format);
  const bool detach = options.detach;
  if (LeavesItsFolder(options)) std::ignore = chdir("/");

  // The pipe stays open until any error has been printed, so that the error is visible by the time
  // the parent exits.
  const absl::StatusOr<FileDescriptor> parent = detach ? Detach() : FileDescriptor();
  const auto ready = [&] {
    // The write fails if the parent has already exited, which is harmless.
    if (detach) std::ignore = WriteAll(parent->get(), "!");
  };
  const absl::Status status = parent.ok() ? RunDaemon(options, ready) : parent.status();
  if (status.ok()) return EXIT_SUCCESS;
  if (options.log_format == "json") {
    Log(Severity::kError, {"failed"}, status.message());
  } else {
    std::cerr << "stencild: " << status.message() << '\n';
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace stencild::server

int main(int argc, char** argv) { return stencild::server::Main(argc, argv); }
