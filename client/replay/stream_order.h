// Orders calls on a CUDA device with the work of the libraries that own their arrays.

#ifndef STENCILD_CLIENT_REPLAY_STREAM_ORDER_H_
#define STENCILD_CLIENT_REPLAY_STREAM_ORDER_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "runtime/cuda/device.h"

namespace stencild {

struct StreamOrder {
  // It is null for calls that do not run on CUDA streams.
  const runtime::cuda::Device* device = nullptr;
  Stream stream;
  // The other streams on which the arrays' libraries work.
  std::vector<Stream> others;

  bool operator==(const StreamOrder&) const = default;

  // The kernels that `enqueue` puts on `stream` follow the work that is on the other streams now.
  // They also precede their later work, which may reuse memory that has been freed in the meantime.
  absl::Status Run(absl::FunctionRef<absl::Status()> enqueue) const {
    for (const Stream other : others) RETURN_IF_ERROR(device->Await(stream, other));
    absl::Status status = enqueue();
    for (const Stream other : others) status.Update(device->Await(other, stream));
    return status;
  }

  absl::Status Synchronize() const {
    if (device == nullptr) return absl::OkStatus();
    for (const Stream other : others) RETURN_IF_ERROR(device->Synchronize(other));
    return device->Synchronize(stream);
  }
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_REPLAY_STREAM_ORDER_H_
