// The stand-in for NVRTC.

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "tests/stand_in/image.h"

namespace stencild::stand_in {
namespace {

// Those of CUDA 13.0.
constexpr std::array kArchitectures = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

struct Program {
  std::string source;
  // The log and the PTX end in a null character, which their sizes count.
  std::string log = std::string(1, '\0');
  std::string ptx;
  std::string cubin;
};

Program* From(nvrtcProgram program) { return reinterpret_cast<Program*>(program); }

nvrtcResult Compile(Program& program, absl::string_view target) {
  const bool is_real = absl::ConsumePrefix(&target, "sm_");
  int architecture = 0;
  if (!(is_real || absl::ConsumePrefix(&target, "compute_")) ||
      !absl::SimpleAtoi(target, &architecture) ||
      std::ranges::count(kArchitectures, architecture) == 0) {
    program.log.insert(0, "nvrtc: error: invalid value for --gpu-architecture (-arch)\n");
    return NVRTC_ERROR_INVALID_OPTION;
  }
  const absl::StatusOr<std::string> object = CompileForHost(program.source);
  if (!object.ok()) {
    program.log.insert(0, std::string(object.status().message()));
    return NVRTC_ERROR_COMPILATION;
  }
  program.ptx = Encode({true, architecture, program.source}) + '\0';
  program.cubin = is_real ? Encode({false, architecture, *object}) : "";
  return NVRTC_SUCCESS;
}

nvrtcResult GetSize(nvrtcProgram program, std::string Program::* part, size_t* size) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (size == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  *size = (From(program)->*part).size();
  return NVRTC_SUCCESS;
}

nvrtcResult Get(nvrtcProgram program, std::string Program::* part, char* bytes) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (bytes == nullptr) return NVRTC_ERROR_INVALID_INPUT;
  std::ranges::copy(From(program)->*part, bytes);
  return NVRTC_SUCCESS;
}

}  // namespace
}  // namespace stencild::stand_in

namespace stand_in = stencild::stand_in;
using stand_in::Program;

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = stand_in::kToolkitVersion / 1000;
  *minor = stand_in::kToolkitVersion % 1000 / 10;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = stand_in::kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(stand_in::kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS:
      return "NVRTC_SUCCESS";
    case NVRTC_ERROR_INVALID_INPUT:
      return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM:
      return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION:
      return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION:
      return "NVRTC_ERROR_COMPILATION";
    default:
      return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int headers, const char* const* /*texts*/,
                               const char* const* /*names*/) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  if (source == nullptr || headers != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = reinterpret_cast<nvrtcProgram>(new Program{source});
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (program == nullptr || *program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  delete stand_in::From(*program);
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  if (program == nullptr) return NVRTC_ERROR_INVALID_PROGRAM;
  absl::string_view target = "compute_75";
  for (int i = 0; i < count; ++i) {
    absl::string_view option = options[i];
    if (absl::ConsumePrefix(&option, "--gpu-architecture=")) target = option;
  }
  return stand_in::Compile(*stand_in::From(program), target);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return stand_in::GetSize(program, &Program::log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return stand_in::Get(program, &Program::log, log);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return stand_in::GetSize(program, &Program::ptx, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  return stand_in::Get(program, &Program::ptx, ptx);
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return stand_in::GetSize(program, &Program::cubin, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return stand_in::Get(program, &Program::cubin, cubin);
}
