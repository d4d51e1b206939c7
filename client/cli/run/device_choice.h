#ifndef STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_
#define STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "stencild/client/jobs.h"

namespace stencild::cli {

// The device for a job whose buffers take `bytes` in all. It has `id` and `backend`, unless they
// are empty, and is a GPU if those allow one. Of several, it is one with room, then one with the
// fewest jobs, and then the one with the most room.
absl::StatusOr<Device> ChooseDevice(JobClient& client, const std::string& id,
                                    const std::string& backend, int64_t bytes);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_DEVICE_CHOICE_H_
