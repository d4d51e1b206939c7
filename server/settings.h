// The options that come from variables and from the configuration file, and not from flags.

#ifndef STENCILD_SERVER_SETTINGS_H_
#define STENCILD_SERVER_SETTINGS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace stencild::server {

struct Setting {
  // As they would follow the flag.
  std::vector<std::string> values;
  // For errors: a variable's name, or a file and a line.
  std::string origin;
};

// By the name of the option, such as "cache-size". The value says whether it may be repeated.
using KnownOptions = std::map<std::string, bool>;

// By that name too. A variable overrides the file, whose path may be empty.
absl::StatusOr<std::map<std::string, Setting>> ReadSettings(const KnownOptions& known,
                                                            const std::string& path);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_SETTINGS_H_
