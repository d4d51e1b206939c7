// Repeats a recorded time step in this process.

#ifndef STENCILD_CLIENT_REPLAY_REPLAY_H_
#define STENCILD_CLIENT_REPLAY_REPLAY_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "client/replay/repeatable_call.h"
#include "client/replay/stream_order.h"
#include "runtime/cuda/graph.h"

namespace stencild {

struct RecordedCall {
  Stencil* stencil = nullptr;
  std::vector<Argument> arguments;
  StreamOrder order;
  // Whether the caller waited for the GPU.
  bool waits = false;
  // For each argument that lies in a swapped array, the number of that array.
  std::map<ParameterId, int> roles;
};

// A step is a list of calls and callbacks, after which pairs of arrays exchange their roles. Array
// i has role i in the recorded calls. For example, with the call `role 1 = f(role 0)` and a swap of
// both, the recorded step wrote array 1, and the next one writes array 0.
//
// Each assignment of arrays to roles is prepared once. Consecutive calls on a CUDA stream become a
// graph when they run for the second time with the same arguments, so a scalar that changes in
// every step costs no capture. Only one thread at a time may use a Replay.
class Replay {
 public:
  // `arrays` are the addresses of the swapped arrays, and `swaps` are pairs of their numbers.
  Replay(std::vector<char*> arrays, std::vector<std::pair<int, int>> swaps);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  // Add all of these before the first step. The stencils and the arrays must outlive the Replay.
  void AddCall(RecordedCall call);
  void AddCallback(std::function<absl::Status()> callback);

  // `call` counts only the calls. Requires: the parameter is a scalar of that type.
  void SetScalar(int call, ParameterId parameter, Scalar value);

  // Makes the calls and the callbacks, without swapping. Arguments that do not fit are refused
  // before anything runs.
  absl::Status Run();
  void Swap();

  // Returns the number of the array that has each role.
  const std::vector<int>& holders() const { return holders_; }
  // Returns whether Run() has failed after it started the step.
  bool is_within_step() const { return is_within_step_; }

 private:
  // Consecutive calls that have the same order and no callback between them.
  struct Segment {
    int first = 0;
    int end = 0;
    bool waits = false;
    // What runs after the calls.
    std::function<absl::Status()> callback;
  };
  struct Graph {
    bool has_run = false;
    std::shared_ptr<runtime::DeviceMemory> workspace;
    std::unique_ptr<runtime::cuda::Graph> launches;
  };
  // A step for one assignment of arrays to roles, by call and by segment.
  struct Prepared {
    std::vector<std::optional<RepeatableCall>> calls;
    std::vector<Graph> graphs;
  };
  struct Workspace {
    std::shared_ptr<runtime::DeviceMemory> memory;
    int64_t bytes = 0;
  };

  absl::StatusOr<Prepared*> Prepare();
  absl::Status RunSegment(const Segment& segment, Prepared& step, Graph& graph);
  absl::Status Capture(const Segment& segment, Prepared& step, Graph& graph);

  const std::vector<char*> arrays_;
  const std::vector<std::pair<int, int>> swaps_;
  std::vector<int> holders_;
  bool is_within_step_ = false;
  std::vector<RecordedCall> calls_;
  std::vector<Segment> segments_;
  std::map<std::vector<int>, Prepared> prepared_;
  // The graphs of one stream run in turn, so they share their temporaries' memory.
  std::map<std::pair<const runtime::cuda::Device*, uintptr_t>, Workspace> workspaces_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_REPLAY_REPLAY_H_
