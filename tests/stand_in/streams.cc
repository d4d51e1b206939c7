#include "tests/stand_in/streams.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <thread>

#include "tests/stand_in/memory.h"

namespace stencild::stand_in {
namespace {

// A real queue is finite too.
constexpr int kMostPending = 1024;

struct Stream;

// The first `count` tasks that a stream was ever given.
struct Mark {
  std::shared_ptr<Stream> stream;
  int64_t count = 0;
};

struct Task {
  std::vector<Mark> after;
  std::function<CUresult()> work;
};

// The work that has been captured on one stream, in order.
struct Graph {
  Device* device = nullptr;
  std::vector<std::function<CUresult()>> nodes;
};

struct Stream {
  Device* device = nullptr;
  // Whether it and the legacy default stream wait for each other.
  bool blocking = true;
  std::shared_ptr<Graph> capturing;
  int64_t done = 0;
  std::deque<Task> pending;
};

struct Event {
  Device* device = nullptr;
  Mark mark;
};

auto& streams = *new Handles<CUstream, Stream>;
auto& graphs = *new Handles<CUgraph, Graph>;
auto& instances = *new Handles<CUgraphExec, Graph>;
auto& events = *new Handles<CUevent, Event>;
// The legacy default stream has no thread.
auto& default_streams = *new std::map<std::pair<Device*, std::thread::id>, std::shared_ptr<Stream>>;
// The streams that may have work, even if they have been destroyed, with the latest used last.
auto& busy = *new std::vector<std::shared_ptr<Stream>>;

std::shared_ptr<Stream> DefaultStream(Device& device, std::thread::id thread = {}) {
  std::shared_ptr<Stream>& stream = default_streams[{&device, thread}];
  if (stream == nullptr) stream = std::make_shared<Stream>(&device);
  return stream;
}

std::shared_ptr<Stream> FindStream(Device& device, CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return DefaultStream(device);
  if (handle == CU_STREAM_PER_THREAD) return DefaultStream(device, std::this_thread::get_id());
  std::shared_ptr<Stream> stream = streams.Find(handle);
  Require(stream->device == &device, CUDA_ERROR_INVALID_HANDLE,
          "the stream must be of the current context");
  return stream;
}

Mark EndOf(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->done + std::ssize(stream->pending)};
}

bool IsReached(const Mark& mark) {
  return mark.stream == nullptr || mark.stream->done >= mark.count;
}

void Reach(const Mark& mark) {
  while (!IsReached(mark)) {
    Stream& stream = *mark.stream;
    for (const Mark& earlier : stream.pending.front().after) Reach(earlier);
    const std::function<CUresult()> work = std::move(stream.pending.front().work);
    stream.pending.pop_front();
    ++stream.done;
    if (work && stream.device->fault == CUDA_SUCCESS) stream.device->fault = work();
  }
}

void Wait(Device& device, const Mark& mark) {
  Reach(mark);
  CloseMemory();
  if (device.fault != CUDA_SUCCESS) Refuse(device.fault);
}

Mark Add(Device& device, CUstream handle, Task task) {
  const std::shared_ptr<Stream> stream = FindStream(device, handle);
  Require(!stream->capturing, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "the stand-in captures no waits and no events");
  const std::shared_ptr<Stream> legacy = DefaultStream(device);
  std::erase_if(busy, [&](const auto& other) { return other == stream || other->pending.empty(); });
  for (const std::shared_ptr<Stream>& other : busy) {
    if (other->device == &device && other->blocking && stream->blocking &&
        (stream == legacy || other == legacy)) {
      task.after.push_back(EndOf(other));
    }
  }
  busy.push_back(stream);
  stream->pending.push_back(std::move(task));
  Mark end = EndOf(stream);
  if (TheMachine().all_managed || stream->pending.size() > kMostPending) {
    Reach(end);
    CloseMemory();
  }
  return end;
}

}  // namespace

void Enqueue(Device& device, CUstream stream, std::function<CUresult()> work) {
  if (const std::shared_ptr<Graph> graph = FindStream(device, stream)->capturing) {
    graph->nodes.push_back(std::move(work));
  } else {
    Add(device, stream, {{}, std::move(work)});
  }
}

void Synchronize(Device& device, CUstream stream) {
  Count("synchronizations");
  Wait(device, Add(device, stream, {}));
}

void Synchronize(Device& device) {
  Count("synchronizations");
  // The latest work goes first, which shows up a wait that is missing.
  for (const std::shared_ptr<Stream>& stream : std::views::reverse(busy)) {
    if (stream->device == &device) Wait(device, EndOf(stream));
  }
}

extern "C" {

CUresult cuCtxSynchronize() {
  return CallInContext(__func__, [](Device& device) { Synchronize(device); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return CallInContext(__func__, [&](Device& device) {
    *stream = streams.Add(std::make_shared<Stream>(&device, flags != CU_STREAM_NON_BLOCKING));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call(__func__, [&] { streams.Remove(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return CallInContext(__func__, [&](Device& device) { Synchronize(device, stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  return CallInContext(__func__, [&](Device& device) {
    if (!FindStream(device, stream)->pending.empty()) Refuse(CUDA_ERROR_NOT_READY);
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode /*mode*/) {
  return Call(__func__, [&] {
    Stream& stream = *streams.Find(handle);
    Require(!stream.capturing, CUDA_ERROR_ILLEGAL_STATE, "the stream must not be capturing yet");
    stream.capturing = std::make_shared<Graph>(stream.device);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return Call(__func__, [&] {
    Stream& stream = *streams.Find(handle);
    Require(stream.capturing != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream must be capturing");
    *graph = graphs.Add(std::move(stream.capturing));
  });
}

// NOLINTNEXTLINE(google-runtime-int): cuda.h has this type.
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long flags) {
  return CallInContext(__func__, [&](Device& /*current*/) {
    Require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the stand-in knows no flags");
    *instance = instances.Add(std::make_shared<Graph>(*graphs.Find(graph)));
  });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return CallInContext(__func__, [&](Device& device) {
    const Graph& graph = *instances.Find(instance);
    Require(graph.device == &device, CUDA_ERROR_INVALID_VALUE,
            "the graph must be of the current context");
    for (const std::function<CUresult()>& work : graph.nodes) Enqueue(device, stream, work);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(__func__, [&] { graphs.Remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return Call(__func__, [&] { instances.Remove(instance); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return CallInContext(__func__, [&](Device& device) {
    *status = FindStream(device, stream)->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                    : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return CallInContext(__func__, [&](Device& device) {
    Require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be zero");
    Add(device, stream, {{events.Find(event)->mark}});
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return CallInContext(
      __func__, [&](Device& device) { *event = events.Add(std::make_shared<Event>(&device)); });
}

CUresult cuEventDestroy(CUevent event) {
  return Call(__func__, [&] { events.Remove(event); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return CallInContext(__func__, [&](Device& device) {
    Event& event = *events.Find(handle);
    Require(event.device == &device, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream must be of one context");
    event.mark = Add(device, stream, {});
  });
}

CUresult cuEventQuery(CUevent handle) {
  return Call(__func__, [&] {
    const Event& event = *events.Find(handle);
    if (event.device->fault != CUDA_SUCCESS) Refuse(event.device->fault);
    if (!IsReached(event.mark)) Refuse(CUDA_ERROR_NOT_READY);
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return Call(__func__, [&] {
    const Event& event = *events.Find(handle);
    Count("synchronizations");
    Wait(*event.device, event.mark);
  });
}

}  // extern "C"
}  // namespace stencild::stand_in
