// The daemon's options, from its flags, the environment and a configuration file, in that order.

#ifndef STENCILD_SERVER_FLAGS_H_
#define STENCILD_SERVER_FLAGS_H_

#include <variant>

#include "server/daemon.h"

namespace stencild::server {

// An int is the status to exit with, after help or an error has been printed.
std::variant<DaemonOptions, int> ReadOptions(int argc, char** argv);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_FLAGS_H_
