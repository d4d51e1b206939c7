#include "runtime/gpu/executable.h"

#include <algorithm>
#include <vector>

#include "base/status.h"
#include "runtime/formulas.h"
#include "runtime/gpu/host_tables.h"
#include "runtime/gpu/parameters.h"

namespace stencild::runtime {
namespace {

// Whether the kernel's tiles cannot be numbered in the type of narrow offsets.
bool HasManyTiles(const Launch::Kernel& kernel) {
  return !kernel.entry->reduces() &&
         CountTiles(kernel.entry->grid(), kernel.ranges) >= gpu::kMostNarrowElements;
}

}  // namespace

absl::Status GpuExecutable::ExecuteOn(const GpuDevice& device, absl::Span<const Argument> arguments,
                                      Stream stream, absl::Span<int64_t> faults) {
  if (faults.empty()) return Enqueue(device, arguments, stream);
  const auto bytes = static_cast<int64_t>(faults.size() * sizeof(int64_t));
  ASSIGN_OR_RETURN(const DeviceMemory fields, device.Allocate(bytes));
  RETURN_IF_ERROR(device.Zero(fields.get(), bytes, stream));
  absl::Status status =
      Enqueue(device, ForChecking(arguments, reinterpret_cast<int64_t*>(fields.get())), stream);
  status.Update(device.Download(faults.data(), fields.get(), bytes, stream));
  return status;
}

class GpuExecutable::Prepared final : public PreparedCall {
 public:
  Prepared(Work work, absl::Span<const Argument> arguments)
      : work_(std::move(work)), arguments_(arguments.begin(), arguments.end()) {}

  absl::Status Run(Stream stream) override {
    return work_.kernels->Enqueue(*work_.launch, arguments_, work_.formulas, stream);
  }

  std::optional<int64_t> WorkspaceBytes() const override {
    return work_.kernels->WorkspaceBytes(*work_.launch);
  }

  absl::Status Enqueue(char* workspace, Stream stream) override {
    return work_.kernels->EnqueueStatements(*work_.launch, arguments_, work_.formulas, workspace,
                                            stream);
  }

 private:
  const Work work_;
  const std::vector<Argument> arguments_;
};

absl::StatusOr<std::unique_ptr<PreparedCall>> GpuExecutable::PrepareOn(
    const GpuDevice& device, absl::Span<const Argument> arguments, Stream stream) {
  ASSIGN_OR_RETURN(Work work, FindWork(device, arguments, stream));
  return std::make_unique<Prepared>(std::move(work), arguments);
}

absl::Status GpuExecutable::Enqueue(const GpuDevice& device, absl::Span<const Argument> arguments,
                                    Stream stream) {
  ASSIGN_OR_RETURN(const Work work, FindWork(device, arguments, stream));
  return work.kernels->Enqueue(*work.launch, arguments, work.formulas, stream);
}

absl::StatusOr<GpuExecutable::Work> GpuExecutable::FindWork(const GpuDevice& device,
                                                            absl::Span<const Argument> arguments,
                                                            Stream stream) {
  ASSIGN_OR_RETURN(OnDevice* const loaded, LoadOnto(device));
  Work work = {.kernels = loaded->kernels.get(), .formulas = EvaluateFormulas(plan(), arguments)};
  ASSIGN_OR_RETURN(work.launch, loaded->launches.FindOr(arguments, work.formulas, [&] {
    return MakeLaunch(device, arguments, work.formulas, stream);
  }));
  for (const auto& [id, bound] : work.launch->region_bounds) work.formulas[id] = bound;
  return work;
}

absl::StatusOr<Launch> GpuExecutable::MakeLaunch(const GpuDevice& device,
                                                 absl::Span<const Argument> arguments,
                                                 absl::Span<const Scalar> formulas,
                                                 Stream stream) const {
  RETURN_IF_ERROR(CheckPlaces(arguments));
  ASSIGN_OR_RETURN(const HostTables host, DownloadTables(device, signature(), arguments, stream));
  ASSIGN_OR_RETURN(Launch launch,
                   PrepareLaunch(plan(), signature(), arguments,
                                 EvaluateRegions(plan(), signature(), arguments, host.arguments,
                                                 formulas, tables_)));
  const auto is_wide = [](const Geometry& buffer) {
    return SpanOf(buffer) > gpu::kMostNarrowElements;
  };
  if (!artifact().variant().wide_offsets() && std::ranges::any_of(launch.geometry, is_wide)) {
    return absl::ResourceExhaustedError(
        "a temporary field would have more than 2^32 elements, and so more than any argument; do "
        "a table's entries or a shift reach far beyond the fields?");
  }
  for (const Launch::Statement& statement : launch.column_groups.front().statements) {
    if (!artifact().variant().wide_offsets() &&
        std::ranges::any_of(statement.kernels, HasManyTiles)) {
      return absl::ResourceExhaustedError(
          "a kernel would need 2^32 work groups or more; do the domains of one statement lie far "
          "apart, or is the work group very small?");
    }
  }
  return launch;
}

absl::StatusOr<GpuExecutable::OnDevice*> GpuExecutable::LoadOnto(const GpuDevice& device) {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = loaded_.find(&device); found != loaded_.end()) return &found->second;
  ASSIGN_OR_RETURN(auto kernels, Kernels::Load(artifact(), device));
  return &loaded_.try_emplace(&device, std::move(kernels), plan(), signature()).first->second;
}

}  // namespace stencild::runtime
