// The settings for buffers and jobs. docs/reference/daemon.md lists their flags.

#ifndef STENCILD_SERVER_JOBS_OPTIONS_H_
#define STENCILD_SERVER_JOBS_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace stencild::server {

struct JobWorkerOptions {
  // A program that calls ServeDevice(), and its arguments. The device's id is appended to them.
  std::vector<std::string> command;
  // Whether workers are denied access to files and the network.
  bool confined = true;
  // The time limit for one step of a job, or for one read or write of a transfer.
  absl::Duration step_limit = absl::Minutes(10);
  // The limit on a CPU worker's private memory, in bytes. Zero means no limit.
  int64_t cpu_memory_limit = 0;
  // The code of any SYCL artifact. A worker reaches SYCL devices through the driver functions in
  // it.
  std::string sycl_code;
};

struct InventoryOptions {
  JobWorkerOptions worker;
  int max_workers = 16;
  // The bytes that one owner may hold on all devices together. Zero sets no limit.
  int64_t quota = int64_t{256} << 30;
  // A buffer is deleted after it has been unused for this long.
  absl::Duration expiry = absl::Hours(24);
};

struct JobOptions {
  InventoryOptions inventory;
  // The programs that serve DescribeGpus() and DescribeSyclDevices(), with their arguments.
  std::vector<std::string> gpu_discovery;
  std::vector<std::string> sycl_discovery;
  // The limit on the total size of buffers on the CPU, in bytes.
  int64_t cpu_capacity = 0;
  // The number of jobs that may wait for one device.
  int queue_size = 64;
  // How long an upload or a download may wait for its client.
  absl::Duration transfer_timeout = absl::InfiniteDuration();
  // The limit on the total size of the records of ended jobs.
  int64_t history_bytes = int64_t{64} << 20;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_OPTIONS_H_
