#ifndef STENCILD_TESTS_BACKENDS_EVERY_BACKEND_H_
#define STENCILD_TESTS_BACKENDS_EVERY_BACKEND_H_

#include <string>
#include <vector>

#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild {

using Doubles = std::vector<double>;
using Ints = std::vector<int32_t>;

// A test that every backend must pass.
class EveryBackend : public testing::TestWithParam<std::string> {
 protected:
  static absl::Status Run(const std::string& text, absl::Span<const Argument> arguments) {
    return RunProgram(ParseTest(text), {.backend = GetParam()}, arguments);
  }
  static absl::Status RunChecked(const std::string& text, absl::Span<const Argument> arguments) {
    return RunProgram(ParseTest(text), {.backend = GetParam(), .check_reads = true}, arguments);
  }
};

inline std::vector<std::string> AndSycl(std::vector<std::string> backends) {
  if (TestsSycl()) backends.emplace_back("sycl");
  return backends;
}

inline auto IsOutOfRange(const std::string& text) {
  return IsError(absl::StatusCode::kOutOfRange, text);
}

}  // namespace stencild

#define INSTANTIATE_FOR_BACKENDS(suite, ...)                                   \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(AndSycl({__VA_ARGS__})), \
                           [](const auto& test) { return test.param; })
#define INSTANTIATE_FOR_EVERY_BACKEND(suite) \
  INSTANTIATE_FOR_BACKENDS(suite, "reference", "cpu", "cuda")

#endif  // STENCILD_TESTS_BACKENDS_EVERY_BACKEND_H_
