#ifndef STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_
#define STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "stencild/client/jobs.h"

namespace stencild::cli {

// Chooses the device for a job whose buffers take `bytes` in total. The device matches `id` and
// `backend` unless they are empty, and is a GPU if they allow one. Among equal devices it prefers
// one with enough free memory, then the fewest jobs, and then the most free memory.
absl::StatusOr<Device> ChooseDevice(JobClient& client, const std::string& id,
                                    const std::string& backend, int64_t bytes);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_
