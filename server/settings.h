// Reads the daemon's options from environment variables and from the configuration file. flags.h
// combines them with the command line.

#ifndef STENCILD_SERVER_SETTINGS_H_
#define STENCILD_SERVER_SETTINGS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace stencild::server {

struct Setting {
  // The option's values, written as on the command line.
  std::vector<std::string> values;
  // Where the setting came from, for error messages: a variable's name, or a file and a line.
  std::string origin;
};

// Maps the name of each option, such as "cache-size", to whether it may be repeated.
using KnownOptions = std::map<std::string, bool>;

// Returns the settings by option name. A variable overrides the file. If `path` is empty, no file
// is read.
absl::StatusOr<std::map<std::string, Setting>> ReadSettings(const KnownOptions& known,
                                                            const std::string& path);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_SETTINGS_H_
