#ifndef STENCILD_RUNTIME_CUDA_GRAPH_H_
#define STENCILD_RUNTIME_CUDA_GRAPH_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/cuda/device.h"

namespace stencild::runtime::cuda {

// A CUDA graph: kernels with fixed parameters, which one call of the driver launches in order.
class Graph {
 public:
  // Makes a graph of the kernels that `enqueue` launches on the stream that it is given. None of
  // them runs now.
  static absl::StatusOr<std::unique_ptr<Graph>> Capture(
      const Device& device, absl::FunctionRef<absl::Status(Stream)> enqueue);

  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  // Launches that have not finished go on.
  ~Graph();

  absl::Status Launch(Stream stream) const;

 private:
  Graph(const Device& device, void* handle) : device_(device), handle_(handle) {}

  const Device& device_;
  void* const handle_;
};

}  // namespace stencild::runtime::cuda

#endif  // STENCILD_RUNTIME_CUDA_GRAPH_H_
