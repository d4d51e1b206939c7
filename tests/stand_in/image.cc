#include "tests/stand_in/image.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/os/file.h"
#include "base/status.h"
#include "stand_in_prelude.h"

namespace stencild::stand_in {
namespace {

constexpr absl::string_view kMagic = "stand-in ";

// A line for each kernel of `source`, which tells the driver of it.
std::string Exports(absl::string_view source) {
  constexpr absl::string_view kHead = "extern \"C\" __global__ void __launch_bounds__(";
  const std::vector<absl::string_view> parts = absl::StrSplit(source, kHead);
  std::string exports;
  for (int i = 1; i < parts.size(); ++i) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(parts[i], absl::MaxSplits(absl::ByAnyChar("()"), 2));
    if (words.size() == 3) {
      absl::StrAppend(&exports, "STAND_IN_EXPORT(", words[1], ", ", words[0], ")\n");
    }
  }
  return exports;
}

// Returns whether the compiler succeeded.
absl::StatusOr<bool> RunCompiler(int source, int object, int log) {
  const bool optimize = std::getenv("STAND_IN_OPTIMIZE") != nullptr;
  std::vector<const char*> words = {
      kHostCompiler, optimize ? "-O1" : "-O0", "-std=c++17", "-ffp-contract=off", "-w", "-pipe",
      "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-fno-strict-aliasing", "-fwrapv",
      // A GPU refuses a misaligned access, and the host would not.
      "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-fPIC", "-fvisibility=hidden",
      "-shared", "-nostdinc", "-nostdlib", "-s", "-x", "c++", "-", "-l:libm.so.6", "-o",
      "/proc/self/fd/3"};
  if (std::getenv("STAND_IN_COUNT_BYTES") != nullptr) {
    words.push_back("-fsanitize=kernel-address");
#ifdef __clang__
    words.insert(words.end(), {"-mllvm", "-asan-instrumentation-with-call-threshold=0", "-mllvm",
                               "-asan-stack=0", "-mllvm", "-asan-globals=0"});
#endif
  }
  words.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, source, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, object, 3);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0], &files, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot start ", words[0]));
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    return absl::ErrnoToStatus(errno, "cannot wait for the host compiler");
  }
  return status == 0;
}

}  // namespace

std::string Encode(const Image& image) {
  return absl::StrCat(kMagic, image.is_ptx ? "ptx " : "cubin ", image.architecture, " ",
                      image.contents.size(), "\n", image.contents);
}

std::optional<Image> Decode(const char* bytes) {
  if (std::strncmp(bytes, kMagic.data(), kMagic.size()) != 0) return std::nullopt;
  const absl::string_view head(bytes, std::strcspn(bytes, "\n"));
  const std::vector<absl::string_view> words = absl::StrSplit(head, ' ');
  Image image;
  size_t size = 0;
  if (words.size() != 4 || !absl::SimpleAtoi(words[2], &image.architecture) ||
      !absl::SimpleAtoi(words[3], &size)) {
    return std::nullopt;
  }
  image.is_ptx = words[1] == "ptx";
  image.contents.assign(bytes + head.size() + 1, size);
  return image;
}

absl::StatusOr<std::string> CompileForHost(const std::string& source) {
  const std::string without_ptx = absl::StrReplaceAll(
      source, {{R"(asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)))", "x = StandInRoughInverse(x)"}});
  ASSIGN_OR_RETURN(const FileDescriptor text,
                   MemoryFile(absl::StrCat(kPrelude, "#line 1 \"kernels.cu\"\n", without_ptx, "\n",
                                           Exports(source))));
  ASSIGN_OR_RETURN(const FileDescriptor object, MemoryFile(""));
  ASSIGN_OR_RETURN(const FileDescriptor log, MemoryFile(""));
  lseek(text.get(), 0, SEEK_SET);
  ASSIGN_OR_RETURN(const bool compiled, RunCompiler(text.get(), object.get(), log.get()));
  if (compiled) return ReadFile(object.path());
  ASSIGN_OR_RETURN(const std::string errors, ReadFile(log.path()));
  return Invalid(errors);
}

}  // namespace stencild::stand_in
