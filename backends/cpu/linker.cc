#include "backends/cpu/linker.h"

#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <future>
#include <mutex>
#include <vector>

#include "backends/cpu/module.h"
#include "base/file.h"
#include "base/status.h"

LLD_HAS_DRIVER(elf)

namespace stencild::backends::cpu {
namespace {

absl::StatusOr<std::string> RunLld(const std::vector<std::string>& inputs,
                                   std::vector<const char*> options) {
  // LLD makes a temporary file beside a regular output. Through a pipe, linking needs no disk.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const FileDescriptor read_end(ends[0]);
  // It waits for the write end to close, and so must outlive it.
  std::future<absl::StatusOr<std::string>> output;
  FileDescriptor write_end(ends[1]);
  output = std::async(std::launch::async, ReadAll, read_end.get());

  const std::string output_path = write_end.path();
  options.insert(options.begin(),
                 {"ld.lld", "-shared", "--threads=1", "-z", "now", "-o", output_path.c_str()});
  std::vector<FileDescriptor> files;
  std::deque<std::string> paths;
  for (const std::string& input : inputs) {
    ASSIGN_OR_RETURN(files.emplace_back(), MemoryFile(input));
    options.push_back(paths.emplace_back(files.back().path()).c_str());
  }

  static std::mutex lld_has_global_state;
  const std::scoped_lock lock(lld_has_global_state);
  std::string errors;
  llvm::raw_string_ostream stream(errors);
  if (lld::lldMain(options, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0) {
    return absl::InternalError("the linker failed: " + errors);
  }
  write_end = FileDescriptor();
  return output.get();
}

}  // namespace

absl::StatusOr<std::string> LinkSharedObject(const std::string& object,
                                             const std::set<std::string>& libraries) {
  std::vector<std::string> inputs = {object};
  for (const std::string& library : libraries) {
    // Linking with an empty library of that name records the dependency.
    ASSIGN_OR_RETURN(const std::string nothing, Module(kTargets[0]).CompileToObject());
    ASSIGN_OR_RETURN(inputs.emplace_back(), RunLld({nothing}, {"-soname", library.c_str()}));
  }
  return RunLld(inputs, {});
}

}  // namespace stencild::backends::cpu
