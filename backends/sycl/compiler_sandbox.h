#ifndef STENCILD_BACKENDS_SYCL_COMPILER_SANDBOX_H_
#define STENCILD_BACKENDS_SYCL_COMPILER_SANDBOX_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/os/file.h"

namespace stencild::backends::sycl {

// A temporary folder in which to run a compiler. A compiler starts further programs, and a worker
// that exceeds its time limit is killed without warning. So a separate watchdog process kills all
// those programs and removes the folder if this process dies. Otherwise the destructor does so.
class CompilerSandbox {
 public:
  static absl::StatusOr<std::unique_ptr<CompilerSandbox>> Open();
  ~CompilerSandbox();

  const std::string& folder() const { return folder_; }

  // Runs a program in the folder, without a shell, and under this process's resource limits.
  // Returns all that the program printed. If it fails, the error quotes the beginning of that
  // output.
  absl::StatusOr<std::string> Run(std::vector<std::string> command, absl::Duration limit) const;

 private:
  CompilerSandbox() = default;

  std::string folder_;
  // The watchdog leads the process group of all commands, and acts when the pipe is closed.
  pid_t watchdog_ = 0;
  FileDescriptor watchdog_pipe_;
};

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_COMPILER_SANDBOX_H_
