// The main loop of a job worker, which holds one owner's buffers on one device.

#ifndef STENCILD_SERVER_JOBS_WORKER_SERVE_H_
#define STENCILD_SERVER_JOBS_WORKER_SERVE_H_

#include <string>
#include <vector>

#include "server/jobs/worker/confinement.h"

namespace stencild::server {

// Applies each restriction of confinement.h that the system supports, and logs the others. Exits
// the process if one is supported but fails.
void ConfineOrExit(const std::vector<std::string>& hidden, Gpus gpus);

// Confines the process, and then serves the JobWorker that started it until that disconnects. Each
// conversation has its own socket and thread, so that transfers can run beside a job.
//
// The process cannot open the paths in `hidden`. If that list is empty, it is not confined at all.
// Requires: it has no other threads yet, since they would not be confined.
[[noreturn]] void ServeDevice(const std::string& device_id, const std::vector<std::string>& hidden);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_SERVE_H_
