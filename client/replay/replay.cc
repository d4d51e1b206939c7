#include "client/replay/replay.h"

#include <algorithm>
#include <numeric>

#include "base/status.h"
#include "client/profile/nvtx.h"

namespace stencild {

Replay::Replay(std::vector<char*> arrays, std::vector<std::pair<int, int>> swaps)
    : arrays_(std::move(arrays)), swaps_(std::move(swaps)), holders_(arrays_.size()) {
  std::iota(holders_.begin(), holders_.end(), 0);
}

void Replay::AddCall(RecordedCall call) {
  const int index = static_cast<int>(calls_.size());
  if (segments_.empty() || segments_.back().callback || calls_.back().order != call.order) {
    segments_.push_back({.first = index});
  }
  segments_.back().end = index + 1;
  segments_.back().waits |= call.waits;
  calls_.push_back(std::move(call));
}

void Replay::AddCallback(std::function<absl::Status()> callback) {
  if (segments_.empty() || segments_.back().callback) segments_.emplace_back();
  segments_.back().callback = std::move(callback);
}

void Replay::SetScalar(int call, ParameterId parameter, Scalar value) {
  auto& argument = std::get<Scalar>(calls_[call].arguments[parameter]);
  if (argument.bits() == value.bits()) return;
  argument = value;
  const auto segment = std::ranges::find_if(
      segments_, [&](const Segment& each) { return each.first <= call && call < each.end; });
  for (auto& [holders, step] : prepared_) {
    step.calls[call].reset();
    step.graphs[segment - segments_.begin()] = {};
  }
}

void Replay::Swap() {
  for (const auto& [first, second] : swaps_) std::swap(holders_[first], holders_[second]);
}

absl::Status Replay::Run() {
  ASSIGN_OR_RETURN(Prepared* const step, Prepare());
  is_within_step_ = true;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    if (segment.first != segment.end) {
      const StreamOrder& order = calls_[segment.first].order;
      RETURN_IF_ERROR(order.Run([&] { return RunSegment(segment, *step, step->graphs[i]); }));
      if (segment.waits) RETURN_IF_ERROR(order.Synchronize());
    }
    if (segment.callback) RETURN_IF_ERROR(segment.callback());
  }
  is_within_step_ = false;
  return absl::OkStatus();
}

absl::StatusOr<Replay::Prepared*> Replay::Prepare() {
  Prepared& step = prepared_[holders_];
  step.calls.resize(calls_.size());
  step.graphs.resize(segments_.size());
  for (size_t i = 0; i < calls_.size(); ++i) {
    if (step.calls[i]) continue;
    const RecordedCall& call = calls_[i];
    std::vector<Argument> arguments = call.arguments;
    for (const auto& [parameter, role] : call.roles) {
      void*& data = std::get<Array>(arguments[parameter]).data;
      data = arrays_[holders_[role]] + (static_cast<char*>(data) - arrays_[role]);
    }
    ASSIGN_OR_RETURN(step.calls[i],
                     RepeatableCall::Prepare(*call.stencil, arguments, call.order.stream));
  }
  return &step;
}

absl::Status Replay::RunSegment(const Segment& segment, Prepared& step, Graph& graph) {
  const StreamOrder& order = calls_[segment.first].order;
  // A profile times each kernel, which it cannot do within a graph.
  if (order.device != nullptr && !profile::IsCollecting()) {
    if (std::exchange(graph.has_run, true) && graph.launches == nullptr) {
      RETURN_IF_ERROR(Capture(segment, step, graph));
    }
    if (graph.launches != nullptr) {
      const profile::NvtxRange range("recorded step");
      return graph.launches->Launch(order.stream);
    }
  }
  for (int i = segment.first; i < segment.end; ++i) {
    RETURN_IF_ERROR(step.calls[i]->Run(order.stream));
  }
  return absl::OkStatus();
}

// Makes no graph if a call has to wait for its kernels, as one in checking mode does.
absl::Status Replay::Capture(const Segment& segment, Prepared& step, Graph& graph) {
  int64_t bytes = 0;
  for (int i = segment.first; i < segment.end; ++i) {
    const std::optional<int64_t> needed = step.calls[i]->WorkspaceBytes();
    if (!needed) return absl::OkStatus();
    bytes = std::max(bytes, *needed);
  }
  const StreamOrder& order = calls_[segment.first].order;
  Workspace& shared = workspaces_[{order.device, order.stream.handle}];
  if (bytes > shared.bytes) {
    ASSIGN_OR_RETURN(runtime::DeviceMemory memory, order.device->Allocate(bytes));
    shared = {std::make_shared<runtime::DeviceMemory>(std::move(memory)), bytes};
  }
  graph.workspace = shared.memory;
  char* const workspace = bytes > 0 ? shared.memory->get() : nullptr;
  const auto enqueue = [&](Stream stream) {
    for (int i = segment.first; i < segment.end; ++i) {
      RETURN_IF_ERROR(step.calls[i]->Enqueue(workspace, stream));
    }
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(graph.launches, runtime::cuda::Graph::Capture(*order.device, enqueue));
  return absl::OkStatus();
}

}  // namespace stencild
