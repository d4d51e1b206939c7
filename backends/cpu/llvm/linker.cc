#include "backends/cpu/llvm/linker.h"

#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "backends/cpu/llvm/parallel.h"
#include "base/os/file.h"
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
  absl::StatusOr<std::string> output;
  // The reader ends only when the write end is closed, so it is declared first and destroyed last.
  std::optional<Thread> reader(std::in_place, [&] { output = ReadAll(read_end.get()); });
  FileDescriptor write_end(ends[1]);
  if (!reader->started()) {
    return absl::FailedPreconditionError("the linker has no memory or permission for a thread");
  }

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
  reader.reset();
  return output;
}

// Linking with an empty library of the right name records the dependency.
absl::StatusOr<std::string> EmptyLibrary(Architecture architecture, const std::string& name) {
  static std::mutex mutex;
  static auto* const made = new std::map<std::pair<Architecture, std::string>, std::string>;
  const std::scoped_lock lock(mutex);
  std::string& library = (*made)[{architecture, name}];
  if (library.empty()) {
    // LLD needs an input, and takes this one for a linker script.
    const char* format = architecture == Architecture::kX86 ? "elf_x86_64" : "aarch64linux";
    ASSIGN_OR_RETURN(library, RunLld({"\n"}, {"-m", format, "-soname", name.c_str()}));
  }
  return library;
}

}  // namespace

absl::StatusOr<std::string> LinkSharedObject(Architecture architecture,
                                             std::vector<std::string> objects,
                                             const std::set<std::string>& libraries) {
  for (const std::string& name : libraries) {
    ASSIGN_OR_RETURN(objects.emplace_back(), EmptyLibrary(architecture, name));
  }
  return RunLld(objects, {});
}

}  // namespace stencild::backends::cpu
