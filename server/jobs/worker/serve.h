// The inside of a job worker, which holds one owner's buffers on one device.

#ifndef STENCILD_SERVER_JOBS_WORKER_SERVE_H_
#define STENCILD_SERVER_JOBS_WORKER_SERVE_H_

#include <string>
#include <vector>

#include "server/jobs/worker/confinement.h"

namespace stencild::server {

// Applies all of confinement.h that the system has, and logs what it lacks.
void ConfineOrExit(const std::vector<std::string>& hidden, Gpus gpus);

// Confines the process, and then serves the JobWorker that started it until that goes. Each
// conversation has a socket and a thread of its own, so that transfers go on beside a job.
//
// Requires: the process has no other threads yet, since they would not be confined.
// It cannot open what lies in `hidden`. If that is empty, the process is not confined at all.
[[noreturn]] void ServeDevice(const std::string& device_id, const std::vector<std::string>& hidden);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_SERVE_H_
