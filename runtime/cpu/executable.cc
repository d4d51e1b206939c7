#include "runtime/cpu/executable.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/abi/cpu.h"
#include "base/os/environment.h"
#include "base/status.h"
#include "base/values/layout.h"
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

uint64_t AdviseStreaming(const v1::Plan& plan, const Launch& launch,
                         absl::Span<const Argument> arguments) {
  // A server's processor has less cache than this for each of its cores.
  constexpr double kCacheOfAThread = 8 << 20;
  // Streaming a column takes a copy, which pays only if hardly any of the data stays in the cache.
  constexpr double kFarBeyondTheCache = 4 * kCacheOfAThread;
  const double bytes = TotalBytes(arguments) / MostThreads();
  uint64_t advice = 0;
  if (bytes > kCacheOfAThread && HaveAlignedRows(plan, launch)) advice |= kStreamRows;
  if (bytes > kFarBeyondTheCache) advice |= kStreamColumns;
  return advice;
}

// The kernels of one call, with their ranges and their scalars.
class CpuCall final : public PreparedCall {
 public:
  CpuCall(const v1::Plan& plan, absl::Span<const KernelFunction> kernels,
          std::shared_ptr<const Launch> launch, absl::Span<const Argument> arguments,
          absl::Span<const Scalar> formulas)
      : plan_(plan), kernels_(kernels), launch_(std::move(launch)), bits_(formulas.size() + 1) {
    static uint64_t element_of_empty_buffers = 0;
    addresses_ = Addresses(*launch_, arguments, &element_of_empty_buffers);
    std::ranges::transform(formulas, bits_.begin(), &Scalar::bits);
    bits_.back() = AdviseStreaming(plan, *launch_, arguments);
  }

  absl::Status Run(Stream /*stream*/) override {
    ASSIGN_OR_RETURN(char* workspace,
                     Workspace(launch_->workspace_bytes + MostThreads() * launch_->tile_bytes));
    if (std::exchange(workspace_, workspace) != workspace) {
      PlaceInWorkspace(*launch_, workspace, absl::MakeSpan(addresses_));
    }
    const Call call{plan_,      *launch_, kernels_,
                    addresses_, bits_,    workspace + launch_->workspace_bytes};
    for (const Launch::ColumnGroup& group : launch_->column_groups) RunColumnGroup(call, group);
    return absl::OkStatus();
  }

 private:
  const v1::Plan& plan_;
  absl::Span<const KernelFunction> kernels_;
  std::shared_ptr<const Launch> launch_;
  std::vector<uint64_t> bits_;
  // The addresses of the temporaries lie in `workspace_`, which may move between runs.
  std::vector<char*> addresses_;
  char* workspace_ = nullptr;
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(v1::Artifact artifact, Signature signature, SharedObject code,
                std::vector<KernelFunction> kernels)
      : Executable(std::move(artifact), std::move(signature)),
        code_(std::move(code)),
        kernels_(std::move(kernels)),
        launches_(plan(), this->signature()) {}

 private:
  absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                       absl::Span<int64_t> faults) override {
    ASSIGN_OR_RETURN(CpuCall call, faults.empty()
                                       ? MakeCall(arguments)
                                       : MakeCall(ForChecking(arguments, faults.data())));
    return call.Run(stream);
  }

  absl::StatusOr<std::unique_ptr<PreparedCall>> PrepareKernels(absl::Span<const Argument> arguments,
                                                               Stream /*stream*/) override {
    ASSIGN_OR_RETURN(CpuCall call, MakeCall(arguments));
    return std::make_unique<CpuCall>(std::move(call));
  }

  absl::StatusOr<CpuCall> MakeCall(absl::Span<const Argument> arguments) {
    std::vector<Scalar> formulas = EvaluateFormulas(plan(), arguments);
    ASSIGN_OR_RETURN(auto launch, launches_.FindOr(arguments, formulas, [&] {
      return PrepareLaunch(
          plan(), signature(), arguments,
          EvaluateRegions(plan(), signature(), arguments, arguments, formulas, tables_),
          MostThreads());
    }));
    for (const auto& [id, bound] : launch->region_bounds) formulas[id] = bound;
    return CpuCall(plan(), kernels_, std::move(launch), arguments, formulas);
  }

  SharedObject code_;
  std::vector<KernelFunction> kernels_;
  LaunchCache launches_;
  TableRanges tables_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& name) {
  if (const std::string& target = artifact.variant().target(); !HostRuns(target)) {
    return absl::FailedPreconditionError(
        absl::StrCat("this processor cannot run code for ", target, "; use ", HostTarget()));
  }
  // A job's worker knows no names, and may write no files.
  const std::string folder = name.empty() ? "" : EnvironmentVariable("STENCILD_PERF_DIR");
  ASSIGN_OR_RETURN(SharedObject code,
                   folder.empty() ? SharedObject::Load(artifact.code())
                                  : SharedObject::LoadThroughFile(artifact.code(), folder, name));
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
