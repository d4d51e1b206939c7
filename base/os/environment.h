// Reads environment variables.

#ifndef STENCILD_BASE_OS_ENVIRONMENT_H_
#define STENCILD_BASE_OS_ENVIRONMENT_H_

#include <cstdlib>
#include <string>

namespace stencild {

// Returns the value of the variable `name`, or `otherwise` if it is empty or not set.
inline std::string EnvironmentVariable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

}  // namespace stencild

#endif  // STENCILD_BASE_OS_ENVIRONMENT_H_
