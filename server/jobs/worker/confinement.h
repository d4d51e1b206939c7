// Restricts what a job worker can do, before it runs any kernel.
//
// Both functions apply permanently to the calling thread and to all threads that it starts later.
// On a system that lacks their mechanism, they fail with UNIMPLEMENTED and say what is left
// unprotected.

#ifndef STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_
#define STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace stencild::server {

enum class Gpus { kNvidia, kAll };

// Restricts access to files, with Landlock. The system's folders and those of loaded libraries stay
// readable. The GPUs' device files and the process's own part of /proc stay writable. The files and
// folders in `hidden` become inaccessible, wherever they are.
absl::Status ConfineFiles(const std::vector<std::string>& hidden, Gpus gpus = Gpus::kNvidia);

// Restricts system calls, with seccomp. The process can then create only Unix sockets and connect
// none, run no program, and neither signal nor trace another process.
absl::Status ConfineSystemCalls();

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_CONFINEMENT_H_
