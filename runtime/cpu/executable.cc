#include "runtime/cpu/executable.h"

#include <algorithm>
#include <cstdlib>

#include "base/abi/cpu.h"
#include "base/status.h"
#include "runtime/cpu/column_group.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/threads.h"
#include "runtime/formulas.h"
#include "runtime/launch.h"
#include "runtime/launch_cache.h"
#include "runtime/shared_object.h"

namespace stencild::runtime::cpu {
namespace {

// Memory for temporaries. All programs on a thread share it, and it is never zeroed or shrunk.
absl::StatusOr<char*> Workspace(int64_t bytes) {
  thread_local std::unique_ptr<char, decltype(&std::free)> memory(nullptr, std::free);
  thread_local int64_t capacity = 0;
  bytes += int64_t{2} * kBytesAroundTemporaries;
  if (bytes > capacity) {
    memory.reset();
    memory.reset(static_cast<char*>(std::aligned_alloc(64, bytes)));
    capacity = memory != nullptr ? bytes : 0;
  }
  if (bytes > capacity) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", bytes >> 20, " MiB for temporary fields"));
  }
  return memory.get() + kBytesAroundTemporaries;
}

bool ExceedCaches(absl::Span<const Argument> arguments) {
  // A server's processor has less cache than this for each of its cores.
  constexpr double kCacheOfAThread = 8 << 20;
  double bytes = 0;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    double size = SizeOf(array->type);
    for (const Axis& axis : array->axes) size *= static_cast<double>(axis.size);
    bytes += size;
  }
  return bytes > kCacheOfAThread * MostThreads();
}

// If only some rows of an output start a cache line, streaming just those measured slower.
bool HaveAlignedRows(const v1::Plan& plan, const Launch& launch) {
  for (int id = 0; id < plan.buffers_size(); ++id) {
    if (plan.buffers(id).kind() != v1::Plan::Buffer::RESULT) continue;
    const int element_bytes = SizeOf(static_cast<ScalarType>(plan.buffers(id).type()));
    for (const Extent& extent : launch.geometry[id]) {
      if (extent.stride != 1 && extent.stride * element_bytes % kCacheLine != 0) return false;
    }
  }
  return true;
}

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(v1::Artifact artifact, Signature signature, SharedObject code,
                std::vector<KernelFunction> kernels)
      : Executable(std::move(artifact), std::move(signature)),
        code_(std::move(code)),
        kernels_(std::move(kernels)),
        launches_(plan(), this->signature()) {}

 private:
  absl::Status Execute(absl::Span<const Argument> arguments, Stream /*stream*/,
                       absl::Span<int32_t> faults) override {
    return faults.empty() ? RunPlan(arguments) : RunPlan(ForChecking(arguments, faults.data()));
  }

  absl::Status RunPlan(absl::Span<const Argument> arguments) {
    std::vector<Scalar> formulas = EvaluateFormulas(plan(), arguments);
    ASSIGN_OR_RETURN(const auto launch, launches_.FindOr(arguments, formulas, [&] {
      return PrepareLaunch(
          plan(), signature(), arguments,
          EvaluateRegions(plan(), signature(), arguments, arguments, formulas, tables_));
    }));
    for (const auto& [id, bound] : launch->region_bounds) formulas[id] = bound;
    ASSIGN_OR_RETURN(char* workspace,
                     Workspace(launch->workspace_bytes + MostThreads() * launch->tile_bytes));
    static uint64_t element_of_empty_buffers = 0;
    const std::vector<char*> addresses =
        Addresses(*launch, arguments, workspace, &element_of_empty_buffers);
    std::vector<uint64_t> bits(formulas.size() + 1);
    std::ranges::transform(formulas, bits.begin(), &Scalar::bits);
    bits.back() = ExceedCaches(arguments) && HaveAlignedRows(plan(), *launch) ? 1 : 0;

    const Call call{plan(),    *launch, kernels_,
                    addresses, bits,    workspace + launch->workspace_bytes};
    for (const Launch::ColumnGroup& group : launch->column_groups) RunColumnGroup(call, group);
    return absl::OkStatus();
  }

  SharedObject code_;
  std::vector<KernelFunction> kernels_;
  LaunchCache launches_;
  TableRanges tables_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature) {
  if (const std::string& target = artifact.variant().target(); !HostRuns(target)) {
    return absl::FailedPreconditionError(
        absl::StrCat("this processor cannot run code for ", target, "; use ", HostTarget()));
  }
  ASSIGN_OR_RETURN(SharedObject code, SharedObject::Load(artifact.code()));
  std::vector<KernelFunction> kernels;
  for (const v1::Plan::Statement& statement : artifact.plan().statements()) {
    for (const v1::Plan::Kernel& kernel : statement.kernels()) {
      ASSIGN_OR_RETURN(void* address, code.Find(kernel.symbol()));
      kernels.push_back(reinterpret_cast<KernelFunction>(address));
    }
  }
  return std::make_unique<CpuExecutable>(std::move(artifact), std::move(signature), std::move(code),
                                         std::move(kernels));
}

}  // namespace stencild::runtime::cpu
