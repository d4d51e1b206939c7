#ifndef STENCILD_TESTS_SCOPED_VARIABLE_H_
#define STENCILD_TESTS_SCOPED_VARIABLE_H_

#include <cstdlib>
#include <optional>
#include <string>

namespace stencild {

// Sets an environment variable, or unsets it, until this goes.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    Set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { Set(before_); }

 private:
  void Set(const std::optional<std::string>& value) {
    if (value) {
      setenv(name_, value->c_str(), /*replace=*/1);
    } else {
      unsetenv(name_);
    }
  }

  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace stencild

#endif  // STENCILD_TESTS_SCOPED_VARIABLE_H_
