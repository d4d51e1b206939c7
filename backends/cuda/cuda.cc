#include "backends/cuda/cuda.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "backends/cuda/division.h"
#include "backends/cuda/nvrtc.h"
#include "backends/cuda/power.h"
#include "backends/gpu/source.h"
#include "backends/gpu/tiling.h"
#include "base/status.h"

namespace stencild::backends::cuda {
namespace {

constexpr gpu::Dialect kDialect = {
    .preamble = R"(
static __device__ __forceinline__ i64 GroupIndex() { return blockIdx.x; }
static __device__ __forceinline__ i64 GroupCount() { return gridDim.x; }
static __device__ __forceinline__ int Thread0() { return threadIdx.x; }
static __device__ __forceinline__ int Thread1() { return threadIdx.y; }
static __device__ __forceinline__ int Thread2() { return threadIdx.z; }
static __device__ __forceinline__ void Barrier() { __syncthreads(); }
static __device__ __forceinline__ f32 FromBits(u32 bits) { return __int_as_float(bits); }
static __device__ __forceinline__ f64 FromBits(u64 bits) { return __longlong_as_double(bits); }
static __device__ __forceinline__ u32 Opaque(u32 bits) { asm("" : "+r"(bits)); return bits; }
// This has about 20 correct bits, and takes subnormal numbers for zeros.
static __device__ __forceinline__ f64 RoughInverse(f64 x) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}
)",
    .power_source = PowerSource,
    .division_source = kDivisionSource,
    .parked_variable = "__shared__ $0 $1_of[$2];\nvolatile $0& $1 = $1_of[Thread0()];\n$1",
    .function = "static __device__ __forceinline__",
    .kernel = R"(extern "C" __global__ void __launch_bounds__($3, $4) $0(const $1 $2))",
    .shared_array = "__shared__ $0 shared[$1];",
    .math = {.prefix = "", .single_suffix = "f", .double_power = "Power"},
    .most_parameter_bytes = 4096,
    .machine = compiler::kGpuMachine,
};

std::string TargetOf(int architecture) { return absl::StrCat("sm_", architecture); }

// Returns 90 for "sm_90", and zero if `target` is not spelled as TargetOf() spells it.
int ArchitectureOf(const std::string& target) {
  int number = 0;
  const bool parses = absl::SimpleAtoi(absl::StripPrefix(target, "sm_"), &number);
  return parses && target == TargetOf(number) ? number : 0;
}

absl::StatusOr<Toolchain> FindToolchain() {
  ASSIGN_OR_RETURN(const Nvrtc* nvrtc, Nvrtc::Get());
  Toolchain toolchain{.version = absl::StrCat("NVRTC ", nvrtc->version() / 1000, ".",
                                              nvrtc->version() % 1000 / 10)};
  for (const int architecture : nvrtc->architectures()) {
    toolchain.targets.push_back(TargetOf(architecture));
  }
  return toolchain;
}

// A GPU that is newer than this NVRTC gets the PTX of the newest architecture that NVRTC knows.
bool ServesUnlisted(const std::string& target) {
  const absl::StatusOr<const Nvrtc*> nvrtc = Nvrtc::Get();
  const int architecture = ArchitectureOf(target);
  return nvrtc.ok() && architecture > (*nvrtc)->architectures().back() && architecture < 1000;
}

absl::Status CheckWorkGroup(const v1::Variant& variant) {
  return gpu::CheckWorkGroup(variant, gpu::Extents::kOfPoints);
}

absl::Status Compile(const ir::Program& program, v1::Artifact& artifact, compiler::Trace trace) {
  ASSIGN_OR_RETURN(const Nvrtc* nvrtc, Nvrtc::Get());
  ASSIGN_OR_RETURN(gpu::Source source,
                   gpu::EmitSource(program, artifact.variant(), kDialect, trace));
  trace.Note("cuda", [&] { return source.text; });
  const int wanted = ArchitectureOf(artifact.variant().target());
  const int known = std::min(wanted, nvrtc->architectures().back());
  ASSIGN_OR_RETURN(Nvrtc::Output output, nvrtc->Compile(source.text, known, known == wanted));
  trace.Note("ptx", [&] { return output.ptx; });
  *artifact.mutable_plan() = std::move(source.plan);
  artifact.set_code(std::move(output.cubin));
  v1::CudaCode& code = *artifact.mutable_cuda();
  code.set_ptx(std::move(output.ptx));
  code.set_ptx_architecture(known);
  code.set_toolkit_version(nvrtc->version());
  for (v1::CudaCode::Function& function : ReadUsage(output.log)) {
    *code.add_functions() = std::move(function);
  }
  return absl::OkStatus();
}

}  // namespace

Backend CudaBackend() {
  return {.name = "cuda",
          .default_layout = Contiguous::kHorizontal,
          .hardware = Hardware::kGpu,
          .check_work_group = CheckWorkGroup,
          .toolchain = FindToolchain,
          .serves_unlisted = ServesUnlisted,
          .compile = Compile};
}

const gpu::Dialect& CudaDialect() { return kDialect; }

}  // namespace stencild::backends::cuda
