// What a job worker gives up before it runs a kernel.
//
// Both functions bind the calling thread and all that it starts later, for good. They fail with
// UNIMPLEMENTED, and say what is left open, on a system that lacks their mechanism.

#ifndef STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_
#define STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace stencild::server {

enum class Gpus { kNvidia, kAll };

// With Landlock. The system's folders and those of libraries stay readable, and the GPUs' devices
// and the process's own part of /proc stay writable. The files and folders in `hidden` do not,
// wherever they are.
absl::Status ConfineFiles(const std::vector<std::string>& hidden, Gpus gpus = Gpus::kNvidia);

// With seccomp. No socket but a Unix one can be made, and none connected. No program can be run,
// and no other process signalled or traced.
absl::Status ConfineSystemCalls();

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_
