#include "runtime/cuda/graph.h"

#include "base/status.h"
#include "runtime/cuda/driver.h"

namespace stencild::runtime::cuda {
namespace {

absl::Status CaptureOn(const Driver& driver, Stream stream,
                       absl::FunctionRef<absl::Status(Stream)> enqueue, void** instance) {
  RETURN_IF_ERROR(driver.begin_capture(stream.handle, kCaptureThisThread));
  absl::Status status = enqueue(stream);
  void* graph = nullptr;
  status.Update(driver.end_capture(stream.handle, &graph));
  if (status.ok()) status = driver.instantiate_graph(instance, graph, 0);
  if (graph != nullptr) driver.destroy_graph(graph).IgnoreError();
  return status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Graph>> Graph::Capture(
    const Device& device, absl::FunctionRef<absl::Status(Stream)> enqueue) {
  void* instance = nullptr;
  RETURN_IF_ERROR(device.Call([&](const Driver& driver) {
    // The caller's stream may be the default one, which cannot be captured.
    Stream own;
    RETURN_IF_ERROR(driver.create_stream(&own.handle, kStreamNonBlocking));
    absl::Status status = CaptureOn(driver, own, enqueue, &instance);
    driver.destroy_stream(own.handle).IgnoreError();
    return status;
  }));
  return std::unique_ptr<Graph>(new Graph(device, instance));
}

Graph::~Graph() {
  // This fails only if the context is ruined or the driver has shut down.
  device_.Call([&](const Driver& driver) { return driver.destroy_instance(handle_); })
      .IgnoreError();
}

absl::Status Graph::Launch(Stream stream) const {
  return device_.Call(
      [&](const Driver& driver) { return driver.launch_graph(handle_, stream.handle); });
}

}  // namespace stencild::runtime::cuda
