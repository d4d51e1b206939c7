// A fixture that runs stencilctl with a daemon and a folder of its own.

#ifndef STENCILD_TESTS_END_TO_END_STENCILCTL_H_
#define STENCILD_TESTS_END_TO_END_STENCILCTL_H_

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/os/file.h"
#include "client/cli/files/npy.h"
#include "tests/end_to_end/processes.h"
#include "tests/status_matchers.h"

namespace stencild {

inline constexpr const char* kDifference = R"(
  horizontal I;  vertical K;
  stencil difference(scale: f64, u: f64[I, K], du: f64[I, K]) {
    du = scale * (u[I + 1] - u[I - 1]);
  })";

class Stencilctl : public ::testing::Test {
 protected:
  Outcome Try(std::vector<std::string> words) {
    words.insert(words.begin(), STENCILCTL_PROGRAM);
    return Process(std::move(words)).Wait();
  }
  std::string Run(std::vector<std::string> words) {
    const Outcome outcome = Try(std::move(words));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.error, "");
    return outcome.out;
  }
  std::string Fail(std::vector<std::string> words, int status = 1) {
    const Outcome outcome = Try(std::move(words));
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    return outcome.error;
  }

  // Returns the value for --in.
  template <typename T>
  std::string Input(const std::string& name, const std::vector<int64_t>& shape,
                    const std::vector<T>& values, bool fortran_order = false) {
    const cli::NpyArray array = {TypeOf<T>(), shape, fortran_order};
    const std::string bytes(reinterpret_cast<const char*>(values.data()),
                            sizeof(T) * values.size());
    return name + "=" + folder_.Write(name + ".npy", cli::NpyHeader(array) + bytes);
  }

  std::vector<double> Result() { return ValuesIn(result_); }
  static std::vector<double> ValuesIn(const std::string& file) {
    const std::string bytes = Unwrap(cli::ParseNpy(Unwrap(ReadFile(file)))).bytes;
    std::vector<double> values(bytes.size() / sizeof(double));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  TemporaryFolder folder_;
  std::string file_ = folder_.Write("difference.stencil", kDifference);
  std::string result_ = folder_ / "result.npy";
  OwnDaemonSettings settings_{folder_};
};

}  // namespace stencild

#endif  // STENCILD_TESTS_END_TO_END_STENCILCTL_H_
