// The other tests rely on the stand-ins to notice mistakes. These make some on purpose.

#include <bit>

#include "backends/cuda/nvrtc.h"
#include "runtime/cuda/module.h"
#include "tests/runtime/cuda/gpu_test.h"

namespace stencild::runtime::cuda {
namespace {

using ::testing::Each;
using ::testing::Not;

using CudaStandIn = StandInTest;

constexpr uint32_t kThreads = 64;

// A kernel whose body has `out`, and the thread's number `i`.
class OneKernel {
 public:
  explicit OneKernel(const std::string& body) {
    const std::string text =
        "struct P { double* out; };\n"
        "extern \"C\" __global__ void __launch_bounds__(64) k(const P p) {\n"
        "  double* out = p.out; const int i = threadIdx.x; " +
        body + "}";
    v1::Artifact artifact;
    artifact.mutable_variant()->set_target("sm_90");
    artifact.set_code(Unwrap(Unwrap(backends::cuda::Nvrtc::Get())->Compile(text, 90, true)).cubin);
    module_ = Unwrap(Module::Load(artifact, Gpu()));
  }

  absl::Status Run(const std::vector<void*>& parameters, uint32_t groups = 1,
                   uint32_t threads = kThreads) const {
    std::vector<uint64_t> words;
    for (void* parameter : parameters) words.push_back(std::bit_cast<uint64_t>(parameter));
    const absl::Status status =
        module_->Launch(Unwrap(module_->Find("k")), groups, {threads, 1, 1}, words, {});
    return status.ok() ? Gpu().Synchronize() : status;
  }

 private:
  std::unique_ptr<Module> module_;
};

Doubles ResultOf(const std::string& body, uint32_t groups = 1) {
  const OnDevice out(Doubles(kThreads, 0));
  EXPECT_OK(OneKernel(body).Run({out.data()}, groups));
  return out.Read();
}

auto IsFailure(const std::string& name) { return IsError(absl::StatusCode::kInternal, name); }

TEST_F(CudaStandIn, ShowsUpAMissingBarrierOrARelianceOnOrder) {
  const std::string write = "__shared__ double s[64]; s[i] = 1;";
  const std::string read = "out[i] = s[i / 2];";
  EXPECT_THAT(ResultOf(write + "__syncthreads();" + read), Each(1));
  EXPECT_THAT(ResultOf(write + read), Not(Each(1)));
  EXPECT_THAT(ResultOf("out[i] = blockIdx.x;", /*groups=*/5), Not(Each(4)));
}

TEST_F(CudaStandIn, RefusesALaunchBeyondTheLimits) {
  const OneKernel kernel("");
  EXPECT_OK(kernel.Run({nullptr}));
  EXPECT_THAT(kernel.Run({nullptr}, 0), IsFailure("INVALID_VALUE"));
  EXPECT_THAT(kernel.Run({nullptr}, 1U << 31), IsFailure("INVALID_VALUE"));
  EXPECT_THAT(kernel.Run({nullptr}, 1, kThreads + 1), IsFailure("INVALID_VALUE"));
  EXPECT_THAT(kernel.Run({nullptr, nullptr}), IsFailure("INVALID_VALUE"));
}

TEST_F(CudaStandIn, AKernelsFaultRuinsTheContext) {
  const std::map<std::string, std::string> faults = {
      {"out[i] = out[i + 1000];", "ILLEGAL_ADDRESS"},
      {"out[i] = 1;", "ILLEGAL_ADDRESS"},
      {"*(double*)((char*)out + 4) = 1;", "MISALIGNED_ADDRESS"},
      {"if (i < 32) __syncthreads();", "LAUNCH_FAILED"},
  };
  for (const auto& fault : faults) {
    InNewProcess({}, [&] {
      const OnDevice out(Doubles(kThreads - 1));
      EXPECT_THAT(OneKernel(fault.first).Run({out.data()}), IsFailure(fault.second));
      EXPECT_THAT(Gpu().Allocate(8), IsFailure(fault.second));
    });
  }
}

TEST_F(CudaStandIn, KeepsTheHostsMemoryAndTheDevicesApart) {
  InNewProcess({}, [] {
    Doubles host(kThreads);
    const OneKernel kernel("out[i] = 1;");
    DRIVER_FUNCTION(StandInManage)(host.data(), kThreads * sizeof(double));
    EXPECT_OK(kernel.Run({host.data()}));
    EXPECT_THAT(host, Each(1));
    DRIVER_FUNCTION(StandInManage)(host.data(), 0);
    EXPECT_THAT(kernel.Run({host.data()}), IsFailure("ILLEGAL_ADDRESS"));
  });
  EXPECT_EXIT(*OnDevice({1}).data() = 2, testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace stencild::runtime::cuda
