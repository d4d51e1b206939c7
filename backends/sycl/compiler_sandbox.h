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
// that exceeds its time is killed without warning. So a process of its own keeps watch, and ends
// them all and removes the folder when this object or this process goes.
class CompilerSandbox {
 public:
  static absl::StatusOr<std::unique_ptr<CompilerSandbox>> Open();
  ~CompilerSandbox();

  const std::string& folder() const { return folder_; }

  // Runs a program in the folder, without a shell, and within this process's limits. Returns all
  // that it has printed. If it fails, the error has the start of that.
  absl::StatusOr<std::string> Run(std::vector<std::string> command, absl::Duration limit) const;

 private:
  CompilerSandbox() = default;

  std::string folder_;
  // The watchdog leads the group of all that is run, and acts when this pipe is closed.
  pid_t watchdog_ = 0;
  FileDescriptor watchdog_pipe_;
};

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_COMPILER_SANDBOX_H_
