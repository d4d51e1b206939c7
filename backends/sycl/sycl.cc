#include "backends/sycl/sycl.h"

#include <fcntl.h>

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "backends/sycl/compiler_sandbox.h"
#include "backends/sycl/source.h"
#include "base/os/environment.h"
#include "base/status.h"

namespace stencild::backends::sycl {
namespace {

constexpr absl::Duration kVersionTimeout = absl::Seconds(30);

std::vector<std::string> Flags() {
  return absl::StrSplit(EnvironmentVariable(kFlagsVariable, kDefaultFlags),
                        absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

absl::StatusOr<Toolchain> QueryCompilerVersion() {
  const std::string compiler = EnvironmentVariable(kCompilerVariable);
  if (compiler.empty()) {
    return absl::FailedPreconditionError(
        "the daemon has no SYCL compiler; start it with --sycl-compiler or STENCILD_SYCL_COMPILER");
  }
  ASSIGN_OR_RETURN(const auto sandbox, CompilerSandbox::Open());
  const absl::StatusOr<std::string> printed =
      sandbox->Run({compiler, "--version"}, kVersionTimeout);
  if (!printed.ok()) return Annotate(printed.status(), "the daemon's SYCL compiler");
  // Only the first line is used. Later ones name folders, which differ between hosts that could
  // share a cache.
  const std::vector<std::string> lines = absl::StrSplit(*printed, '\n', absl::SkipWhitespace());
  if (lines.empty()) return absl::FailedPreconditionError(compiler + " --version prints nothing");
  return Toolchain{
      absl::StrCat(absl::StripAsciiWhitespace(lines[0]), ", with ", absl::StrJoin(Flags(), " ")),
      {"generic"}};
}

// A failure may be temporary, so only a success is remembered.
absl::StatusOr<Toolchain> FindToolchain() {
  static auto& mutex = *new absl::Mutex;
  static auto& toolchain = *new absl::StatusOr<Toolchain>;
  const absl::MutexLock lock(&mutex);
  if (!toolchain.ok()) toolchain = QueryCompilerVersion();
  return toolchain;
}

absl::StatusOr<std::string> MakeSharedObject(const std::string& text) {
  ASSIGN_OR_RETURN(const auto sandbox, CompilerSandbox::Open());
  const std::string source = sandbox->folder() + "/stencil.cpp";
  const FileDescriptor file(
      open(source.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (const absl::Status written = WriteAll(file.get(), text); !written.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(source, ": ", written.message()));
  }
  std::vector<std::string> command = Flags();
  command.insert(command.begin(), {EnvironmentVariable(kCompilerVariable), "-std=c++17", "-O2"});
  // These flags come last, so that they override the configured ones. Intel's compiler uses fast
  // math by default, and only -ffp-model=precise turns off its approximate division.
  command.insert(command.end(), {"-ffp-model=precise", "-fno-fast-math", "-ffp-contract=off",
                                 "-fPIC", "-shared", "stencil.cpp", "-o", "stencil.so"});
  // The daemon ends the whole worker at its --time-limit.
  const absl::Status compiled = sandbox->Run(std::move(command), absl::InfiniteDuration()).status();
  if (!compiled.ok()) return Annotate(compiled, "the daemon's SYCL compiler");
  absl::StatusOr<std::string> code = ReadFile(sandbox->folder() + "/stencil.so");
  if (code.ok() && !code->empty()) return code;
  return absl::FailedPreconditionError("the daemon's SYCL compiler has written nothing");
}

absl::Status Compile(const ir::Program& program, v1::Artifact& artifact, compiler::Trace trace) {
  ASSIGN_OR_RETURN(const Toolchain toolchain, FindToolchain());
  ASSIGN_OR_RETURN(gpu::Source source,
                   EmitSource(program, artifact.variant(), toolchain.version, trace));
  trace.Note("sycl", [&] { return source.text; });
  if (trace.has_what_it_wants()) return absl::OkStatus();
  ASSIGN_OR_RETURN(*artifact.mutable_code(), MakeSharedObject(source.text));
  *artifact.mutable_plan() = std::move(source.plan);
  // The compiler can be replaced while the daemon runs, and the key would then name the wrong
  // version.
  ASSIGN_OR_RETURN(const Toolchain now, QueryCompilerVersion());
  if (now.version == toolchain.version) return absl::OkStatus();
  return absl::FailedPreconditionError("the SYCL compiler has changed: restart the daemon");
}

}  // namespace

Backend SyclBackend() {
  return {.name = "sycl",
          .default_layout = Contiguous::kHorizontal,
          .hardware = Hardware::kGpu,
          .takes_simd_attribute = true,
          .check_work_group = CheckWorkGroup,
          .toolchain = FindToolchain,
          .compile = Compile};
}

}  // namespace stencild::backends::sycl
