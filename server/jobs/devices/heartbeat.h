// A job worker shows that it is alive by writing a byte to its socket at short intervals.

#ifndef STENCILD_SERVER_JOBS_DEVICES_HEARTBEAT_H_
#define STENCILD_SERVER_JOBS_DEVICES_HEARTBEAT_H_

#include "absl/time/time.h"

namespace stencild::server {

inline constexpr absl::Duration kBeatInterval = absl::Milliseconds(250);

// Says whether any of the worker's other threads has run since the previous heartbeat.
enum class Beat : char { kIdle, kBusy };

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_DEVICES_HEARTBEAT_H_
