#include "backends/cuda/nvrtc.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/os/environment.h"
#include "base/os/libraries.h"
#include "base/status.h"

namespace stencild::backends::cuda {
namespace {

// From this version on, --minimal spares each compilation the parsing of texture functions and
// more.
constexpr int kFirstWithMinimal = 12'040;
// From this one on, NVRTC starts the driver to use its cache, unless it is told not to.
constexpr int kFirstWithCache = 12'090;
constexpr size_t kMostLogBytes = 2000;

absl::StatusOr<void*> OpenLibrary() {
  if (const std::string named = EnvironmentVariable("STENCILD_NVRTC"); !named.empty()) {
    if (void* library = dlopen(named.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    return absl::FailedPreconditionError(
        absl::StrCat("the daemon cannot load the NVRTC that STENCILD_NVRTC names: ", dlerror()));
  }
  for (const std::string& folder : CudaLibraryFolders()) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (void* library = OpenLibraryMatching(folder + name)) return library;
    }
  }
  return absl::FailedPreconditionError(
      "the daemon cannot find NVRTC (libnvrtc.so.13 or .12); install stencild[cuda] or the CUDA "
      "toolkit, or start the daemon with CUDA_HOME or STENCILD_NVRTC set");
}

absl::StatusOr<NvrtcApi> FindFunctions(void* library) {
  NvrtcApi api{};
  std::string missing;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) missing = name;
  };
#define STENCILD_FIND(member, symbol) find(api.member, #symbol);
  STENCILD_NVRTC_FUNCTIONS(STENCILD_FIND)
#undef STENCILD_FIND
  if (missing.empty()) return api;
  return absl::FailedPreconditionError("the daemon's NVRTC lacks " + missing +
                                       "; it needs that of CUDA 12 or later");
}

// NVRTC loads libnvrtc-builtins by its bare name, and the NVRTC in NVIDIA's wheel does not look in
// its own folder. So this loads it from there in advance. If it is missing, a compilation will
// report that.
void LoadBuiltInsBeside(const void* function, int major, int minor) {
  Dl_info library{};
  if (dladdr(function, &library) == 0) return;
  std::filesystem::path path = library.dli_fname;
  path.replace_filename(absl::StrCat("libnvrtc-builtins.so.", major, ".", minor));
  dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string WithoutTerminator(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

// Returns the number that comes before `words` in `line`, or zero if there is none.
int NumberBefore(absl::string_view words, absl::string_view line) {
  const size_t end = line.find(words);
  if (end == absl::string_view::npos) return 0;
  line = line.substr(0, end);
  int number = 0;
  return absl::SimpleAtoi(line.substr(line.rfind(' ') + 1), &number) ? number : 0;
}

}  // namespace

absl::StatusOr<const Nvrtc*> Nvrtc::Get() {
  static const auto* const loaded = new absl::StatusOr<Nvrtc>(Load());
  if (!loaded->ok()) return loaded->status();
  return &**loaded;
}

absl::StatusOr<Nvrtc> Nvrtc::Load() {
  Nvrtc nvrtc;
  ASSIGN_OR_RETURN(void* library, OpenLibrary());
  ASSIGN_OR_RETURN(nvrtc.api_, FindFunctions(library));
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.api_.version(&major, &minor)));
  nvrtc.version_ = 1000 * major + 10 * minor;
  LoadBuiltInsBeside(reinterpret_cast<const void*>(nvrtc.api_.version), major, minor);
  int count = 0;
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.api_.get_num_supported_archs(&count)));
  if (count < 1) return absl::FailedPreconditionError("the daemon's NVRTC knows no architecture");
  nvrtc.architectures_.resize(count);
  RETURN_IF_ERROR(nvrtc.Check(nvrtc.api_.get_supported_archs(nvrtc.architectures_.data())));
  return nvrtc;
}

absl::Status Nvrtc::Check(int result) const {
  if (result == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("NVRTC failed with ", api_.get_error_string(result)));
}

absl::StatusOr<std::string> Nvrtc::Read(NvrtcApi::Program program, NvrtcApi::GetSize* get_size,
                                        NvrtcApi::GetBytes* get_bytes) const {
  size_t size = 0;
  RETURN_IF_ERROR(Check(get_size(program, &size)));
  std::string bytes(size, '\0');
  if (size > 0) RETURN_IF_ERROR(Check(get_bytes(program, bytes.data())));
  return bytes;
}

absl::StatusOr<Nvrtc::Output> Nvrtc::Compile(const std::string& text, int architecture,
                                             bool with_cubin) const {
  NvrtcApi::Program program = nullptr;
  RETURN_IF_ERROR(
      Check(api_.create_program(&program, text.c_str(), "stencil.cu", 0, nullptr, nullptr)));
  const absl::Cleanup destroy = [&] { api_.destroy_program(&program); };

  const std::string target =
      absl::StrCat("--gpu-architecture=", with_cubin ? "sm_" : "compute_", architecture);
  // The text has explicit fma() calls, so NVRTC must not fuse other products with sums.
  std::vector<const char*> options = {target.c_str(), "--std=c++17", "--fmad=false",
                                      "--ptxas-options=-v"};
  if (version_ >= kFirstWithMinimal) options.push_back("--minimal");
  if (version_ >= kFirstWithCache) options.push_back("--no-cache");
  const absl::Status compiled =
      Check(api_.compile_program(program, static_cast<int>(options.size()), options.data()));
  ASSIGN_OR_RETURN(std::string log, Read(program, api_.get_program_log_size, api_.get_program_log));
  Output output{.log = WithoutTerminator(std::move(log))};
  if (!compiled.ok()) {
    return absl::InternalError(
        absl::StrCat(compiled.message(), ":\n", output.log.substr(0, kMostLogBytes)));
  }
  ASSIGN_OR_RETURN(output.cubin, Read(program, api_.get_cubin_size, api_.get_cubin));
  ASSIGN_OR_RETURN(std::string ptx, Read(program, api_.get_ptx_size, api_.get_ptx));
  output.ptx = WithoutTerminator(std::move(ptx));
  return output;
}

// For each kernel, and for each math routine that it calls, ptxas writes lines like these:
//
//   ptxas info    : Compiling entry function 'stencild_kernel_0' for 'sm_90'
//   ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//   ptxas info    : Used 32 registers, used 0 barriers
std::vector<v1::CudaCode::Function> ReadUsage(const std::string& log) {
  std::vector<v1::CudaCode::Function> functions;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    const std::vector<std::string> quoted = absl::StrSplit(line, '\'');
    if (quoted.size() > 1 && quoted[0].ends_with("entry function ")) {
      functions.emplace_back().set_symbol(quoted[1]);
    }
    if (functions.empty()) continue;
    v1::CudaCode::Function& last = functions.back();
    last.set_registers(std::max(last.registers(), NumberBefore(" registers", line)));
    last.set_spill_bytes(last.spill_bytes() + NumberBefore(" bytes spill stores", line));
  }
  // ptxas reports the functions in no fixed order. Sorting by the number of digits first puts
  // kernel 9 before kernel 10.
  std::ranges::sort(functions, {}, [](const v1::CudaCode::Function& function) {
    return std::pair(std::ranges::count_if(function.symbol(), absl::ascii_isdigit),
                     function.symbol());
  });
  return functions;
}

}  // namespace stencild::backends::cuda
