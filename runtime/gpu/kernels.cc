#include "runtime/gpu/kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/abi/gpu.h"
#include "base/status.h"

namespace stencild::runtime {
namespace {

// This many work groups fill any device. In a larger copy, each thread takes several elements.
constexpr int64_t kMostCopyingGroups = 1 << 16;
constexpr int kWordBytes = sizeof(uint64_t);

template <typename Struct>
auto WordsOf(const Struct& parameters) {
  return std::bit_cast<std::array<uint64_t, sizeof(Struct) / kWordBytes>>(parameters);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> Kernels::Load(const v1::Artifact& artifact,
                                                       const GpuDevice& device) {
  std::unique_ptr<Kernels> kernels(new Kernels(artifact.plan(), device));
  ASSIGN_OR_RETURN(kernels->module_, device.Load(artifact));
  ASSIGN_OR_RETURN(kernels->spare_element_, device.Allocate(kWordBytes));
  ASSIGN_OR_RETURN(kernels->copy_, kernels->module_->Find(gpu::kCopySymbol));
  for (const v1::Plan::Statement& statement : artifact.plan().statements()) {
    for (const v1::Plan::Kernel& entry : statement.kernels()) RETURN_IF_ERROR(kernels->Add(entry));
  }
  return kernels;
}

absl::Status Kernels::Add(const v1::Plan::Kernel& entry) {
  Kernel& kernel = kernels_.emplace_back(Kernel{&entry});
  if (entry.reduces()) {
    ASSIGN_OR_RETURN(kernel.whole, module_->Find(entry.symbol() + gpu::kOneGroup));
    ASSIGN_OR_RETURN(kernel.partial, module_->Find(entry.symbol() + gpu::kManyGroups));
    ASSIGN_OR_RETURN(kernel.combine, module_->Find(entry.symbol() + gpu::kCombine));
    partials_bytes_ = int64_t{gpu::kMostReducingGroups} * kWordBytes;
  } else {
    ASSIGN_OR_RETURN(kernel.whole, module_->Find(entry.symbol()));
  }
  if (entry.grid().by_address()) {
    ASSIGN_OR_RETURN(write_, module_->Find(gpu::kWriteSymbol));
    large_parameters_bytes_ =
        std::max(large_parameters_bytes_, int64_t{CountWords(entry.grid())} * kWordBytes);
  }
  return absl::OkStatus();
}

absl::Status Kernels::Enqueue(const Launch& launch, absl::Span<const Argument> arguments,
                              absl::Span<const Scalar> formulas, Stream stream) const {
  const auto enqueue = [&](char* workspace) {
    return EnqueueStatements(launch, arguments, formulas, workspace, stream);
  };
  const int64_t bytes = WorkspaceBytes(launch);
  return bytes == 0 ? enqueue(nullptr) : device_.LendWorkspace(bytes, stream, enqueue);
}

int64_t Kernels::WorkspaceBytes(const Launch& launch) const {
  return launch.workspace_bytes + partials_bytes_ + large_parameters_bytes_;
}

absl::Status Kernels::EnqueueStatements(const Launch& launch, absl::Span<const Argument> arguments,
                                        absl::Span<const Scalar> formulas, char* workspace,
                                        Stream stream) const {
  std::vector<char*> addresses = Addresses(launch, arguments, spare_element_.get());
  PlaceInWorkspace(launch, workspace, absl::MakeSpan(addresses));
  KernelLog* const log = KernelLog::Current();
  GpuCall call{.addresses = addresses,
               .geometry = launch.geometry,
               .formulas = formulas,
               .partials = workspace + launch.workspace_bytes};
  const Queue queue = {stream, call.partials + partials_bytes_};
  // The plan for a GPU has no column groups, so its launch has a single one with all the
  // statements.
  for (const Launch::Statement& statement : launch.column_groups.front().statements) {
    for (const Launch::Kernel& kernel : statement.kernels) {
      call.ranges = kernel.ranges;
      RETURN_IF_ERROR(log == nullptr ? EnqueueKernel(kernels_[kernel.index], call, queue)
                                     : RunAndLog(launch, kernel.index, call, queue, *log));
    }
    for (const Launch::Copy& copy : statement.copies) {
      Array from = copy.from;
      from.data = addresses[copy.buffer];
      RETURN_IF_ERROR(EnqueueCopy(from, copy.to, stream));
    }
  }
  return absl::OkStatus();
}

absl::Status Kernels::RunAndLog(const Launch& launch, int index, const GpuCall& call,
                                const Queue& queue, KernelLog& log) const {
  RETURN_IF_ERROR(device_.Synchronize(queue.stream));
  const auto start = KernelLog::Clock::now();
  RETURN_IF_ERROR(EnqueueKernel(kernels_[index], call, queue));
  RETURN_IF_ERROR(device_.Synchronize(queue.stream));
  const auto time = KernelLog::Clock::now() - start;
  // A kernel that visits several boxes is launched for each, and is logged once.
  if (log.runs.empty() || log.runs.back().kernel != index) {
    const int64_t bytes = BytesOfKernels(plan_, launch, launch.column_groups.front()).at(index);
    log.runs.push_back({.kernel = index, .start = start, .bytes = bytes});
  }
  log.runs.back().time += time;
  log.device = &device_;
  return absl::OkStatus();
}

absl::Status Kernels::EnqueueKernel(const Kernel& kernel, GpuCall call, const Queue& queue) const {
  const v1::Plan::Grid& grid = kernel.entry->grid();
  const int64_t tiles = CountTiles(grid, call.ranges);
  if (kernel.entry->reduces()) {
    if (tiles <= 1) return EnqueueGrid(kernel.whole, 1, grid, call, queue);
    call.groups = std::min<int64_t>(tiles, gpu::kMostReducingGroups);
    RETURN_IF_ERROR(EnqueueGrid(kernel.partial, call.groups, grid, call, queue));
    return EnqueueGrid(kernel.combine, 1, grid, call, queue);
  }
  const int64_t most = module_->MostGroups(grid.threads(0) * grid.threads(1) * grid.threads(2));
  for (; call.first_group < tiles; call.first_group += most) {
    const int64_t groups = std::min(tiles - call.first_group, most);
    RETURN_IF_ERROR(EnqueueGrid(kernel.whole, groups, grid, call, queue));
  }
  return absl::OkStatus();
}

absl::Status Kernels::EnqueueGrid(GpuModule::Function function, int64_t groups,
                                  const v1::Plan::Grid& grid, const GpuCall& call,
                                  const Queue& queue) const {
  std::vector<uint64_t> words = PackParameters(plan_, grid, call);
  if (grid.by_address()) {
    RETURN_IF_ERROR(EnqueueWrite(queue.large_parameters, words, queue.stream));
    words = {reinterpret_cast<uintptr_t>(queue.large_parameters)};
  }
  std::array<uint32_t, 3> threads{};
  std::ranges::copy(grid.threads(), threads.begin());
  return module_->Launch(function, groups, threads, words, queue.stream);
}

absl::Status Kernels::EnqueueCopy(const Array& from, const Array& to, Stream stream) const {
  const gpu::CopyParameters copy = CopyParametersOf(from, to);
  const int64_t groups = std::min(copy.elements / gpu::kFixedThreads + 1, kMostCopyingGroups);
  return module_->Launch(copy_, groups, {gpu::kFixedThreads, 1, 1}, WordsOf(copy), stream);
}

absl::Status Kernels::EnqueueWrite(char* to, absl::Span<const uint64_t> words,
                                   Stream stream) const {
  for (size_t done = 0; done < words.size(); done += gpu::WriteParameters::kMostWords) {
    const auto piece = words.subspan(done, gpu::WriteParameters::kMostWords);
    gpu::WriteParameters write{.to = to + done * kWordBytes, .count = std::ssize(piece)};
    std::ranges::copy(piece, write.words.begin());
    RETURN_IF_ERROR(module_->Launch(write_, 1, {gpu::kFixedThreads, 1, 1}, WordsOf(write), stream));
  }
  return absl::OkStatus();
}

}  // namespace stencild::runtime
