// NVIDIA's run-time compiler. It is loaded on first use, so building needs no CUDA toolkit.

#ifndef STENCILD_BACKENDS_CUDA_NVRTC_H_
#define STENCILD_BACKENDS_CUDA_NVRTC_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::cuda {

// The functions of nvrtc.h that are used. A result is an nvrtcResult, and zero for success.
struct NvrtcApi {
  using Program = struct OpaqueProgram*;
  using GetSize = int(Program, size_t*);
  using GetBytes = int(Program, char*);

  const char* (*get_error_string)(int);
  int (*version)(int* major, int* minor);
  int (*get_num_supported_archs)(int*);
  int (*get_supported_archs)(int*);
  int (*create_program)(Program*, const char* text, const char* name, int header_count,
                        const char* const* headers, const char* const* header_names);
  int (*destroy_program)(Program*);
  int (*compile_program)(Program, int option_count, const char* const* options);
  GetSize* get_program_log_size;
  GetBytes* get_program_log;
  GetSize* get_cubin_size;
  GetBytes* get_cubin;
  GetSize* get_ptx_size;
  GetBytes* get_ptx;
};

// Calls X with each member and its symbol.
#define STENCILD_NVRTC_FUNCTIONS(X)                     \
  X(get_error_string, nvrtcGetErrorString)              \
  X(version, nvrtcVersion)                              \
  X(get_num_supported_archs, nvrtcGetNumSupportedArchs) \
  X(get_supported_archs, nvrtcGetSupportedArchs)        \
  X(create_program, nvrtcCreateProgram)                 \
  X(destroy_program, nvrtcDestroyProgram)               \
  X(compile_program, nvrtcCompileProgram)               \
  X(get_program_log_size, nvrtcGetProgramLogSize)       \
  X(get_program_log, nvrtcGetProgramLog)                \
  X(get_cubin_size, nvrtcGetCUBINSize)                  \
  X(get_cubin, nvrtcGetCUBIN)                           \
  X(get_ptx_size, nvrtcGetPTXSize)                      \
  X(get_ptx, nvrtcGetPTX)

// Thread-safe.
class Nvrtc {
 public:
  struct Output {
    std::string cubin;
    std::string ptx;
    std::string log;
  };

  // Loads the library that $STENCILD_NVRTC names, or else the first one in the usual places. Fails
  // with FAILED_PRECONDITION if there is none.
  static absl::StatusOr<const Nvrtc*> Get();

  // Returns NVRTC's version, such as 13010 for 13.1.
  int version() const { return version_; }
  // Returns the supported architectures in ascending order, such as 90 for sm_90. There is at least
  // one.
  const std::vector<int>& architectures() const { return architectures_; }

  absl::StatusOr<Output> Compile(const std::string& text, int architecture, bool with_cubin) const;

 private:
  static absl::StatusOr<Nvrtc> Load();

  absl::Status Check(int result) const;
  absl::StatusOr<std::string> Read(NvrtcApi::Program program, NvrtcApi::GetSize* get_size,
                                   NvrtcApi::GetBytes* get_bytes) const;

  NvrtcApi api_{};
  int version_ = 0;
  std::vector<int> architectures_;
};

// Returns the registers and spills that a compilation's log reports for each function, in the order
// of the symbols.
std::vector<v1::CudaCode::Function> ReadUsage(const std::string& log);

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_NVRTC_H_
