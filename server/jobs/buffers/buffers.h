// The operations on a buffer's memory: create, upload, download and delete. Each blocks until the
// worker process that holds the memory has answered. All are thread-safe.

#ifndef STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_
#define STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/buffers/inventory.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// Allocates a buffer, or returns the one that an earlier, equal request with the same request id
// created. Requires: no other request with this owner and request id is being served.
absl::StatusOr<v1::Buffer> CreateBuffer(Inventory& inventory, Owner owner,
                                        const v1::CreateBufferRequest& request);

// Replaces the contents of a buffer. `read` fills in the next message, and returns false after the
// last one.
absl::StatusOr<v1::Buffer> UploadBuffer(Inventory& inventory, Owner owner,
                                        absl::FunctionRef<bool(v1::UploadBufferRequest&)> read);

// Calls `write` with each chunk of the buffer. `write` returns false if the client has
// disconnected.
absl::Status DownloadBuffer(Inventory& inventory, Owner owner, const std::string& id,
                            absl::FunctionRef<bool(const v1::Chunk&)> write);

// Frees and removes the buffer. Requires: the lease is kExclusive.
absl::Status DeleteBuffer(Lease lease);

// Frees the memory of a buffer whose contents cannot be trusted, and marks it as lost.
void DiscardContents(Lease& lease, const std::string& cause);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_
