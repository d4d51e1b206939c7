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

  const char* (*nvrtcGetErrorString)(int);
  int (*nvrtcVersion)(int* major, int* minor);
  int (*nvrtcGetNumSupportedArchs)(int*);
  int (*nvrtcGetSupportedArchs)(int*);
  int (*nvrtcCreateProgram)(Program*, const char* text, const char* name, int header_count,
                            const char* const* headers, const char* const* header_names);
  int (*nvrtcDestroyProgram)(Program*);
  int (*nvrtcCompileProgram)(Program, int option_count, const char* const* options);
  GetSize* nvrtcGetProgramLogSize;
  GetBytes* nvrtcGetProgramLog;
  GetSize* nvrtcGetCUBINSize;
  GetBytes* nvrtcGetCUBIN;
  GetSize* nvrtcGetPTXSize;
  GetBytes* nvrtcGetPTX;
};

// clang-format off
#define STENCILD_NVRTC_FUNCTIONS(X) \
  X(nvrtcGetErrorString) X(nvrtcVersion) X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
  X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) \
  X(nvrtcGetPTX)
// clang-format on

// Thread-safe.
class Nvrtc {
 public:
  struct Output {
    std::string cubin;
    std::string ptx;
    std::string log;
  };

  // The library that $STENCILD_NVRTC names, or else the first in the usual places. Fails with
  // FAILED_PRECONDITION if there is none.
  static absl::StatusOr<const Nvrtc*> Get();

  // 13010 for 13.1.
  int version() const { return version_; }
  // 90 for sm_90. They ascend, and there is at least one.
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

// The registers and spills that a compilation's log reports, in the order of the symbols.
std::vector<v1::CudaCode::Function> ReadUsage(const std::string& log);

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_NVRTC_H_
