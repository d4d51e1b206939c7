// The settings for buffers and jobs. docs/daemon.md lists their flags.

#ifndef STENCILD_SERVER_JOBS_OPTIONS_H_
#define STENCILD_SERVER_JOBS_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace stencild::server {

struct JobWorkerOptions {
  // A program that calls ServeDevice(), and its arguments. The device's id is added to them.
  std::vector<std::string> command;
  // Whether workers are kept from files and the network.
  bool confined = true;
  // For one step, or one move of a transfer.
  absl::Duration step_limit = absl::Minutes(10);
  // Bytes of private memory for a worker on the CPU. Zero sets no limit.
  int64_t cpu_memory_limit = 0;
  // Any code of the SYCL backend, through which a worker reaches such a device.
  std::string sycl_code;
};

struct InventoryOptions {
  JobWorkerOptions worker;
  int max_workers = 16;
  // The bytes that one owner may hold on all devices together. Zero sets no limit.
  int64_t quota = int64_t{256} << 30;
  // How long a buffer may go unused.
  absl::Duration expiry = absl::Hours(24);
};

struct JobOptions {
  InventoryOptions inventory;
  // A program that serves DescribeSyclDevices(), and its arguments.
  std::vector<std::string> sycl_survey;
  // The bytes of buffers that the CPU takes.
  int64_t cpu_capacity = 0;
  // The jobs that may wait for one device.
  int queue_size = 64;
  // How long an upload or a download may wait for its client.
  absl::Duration transfer_timeout = absl::InfiniteDuration();
  // For the records of jobs that have ended.
  int64_t history_bytes = int64_t{64} << 20;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_OPTIONS_H_
