// Reads the daemon's options. Flags override environment variables, and those override the
// configuration file.

#ifndef STENCILD_SERVER_FLAGS_H_
#define STENCILD_SERVER_FLAGS_H_

#include <variant>

#include "server/daemon.h"

namespace stencild::server {

// Returns the options. If it has printed help or an error instead, it returns the exit status.
std::variant<DaemonOptions, int> ReadOptions(int argc, char** argv);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_FLAGS_H_
