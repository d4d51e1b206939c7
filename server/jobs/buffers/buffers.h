// What can be done to a buffer's memory. All of these wait for its worker, and are thread-safe.

#ifndef STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_
#define STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/buffers/inventory.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// Requires: no request of this owner with the same id is being served.
absl::StatusOr<v1::Buffer> CreateBuffer(Inventory& inventory, Owner owner,
                                        const v1::CreateBufferRequest& request);

// `read` gives the next message, or false after the last.
absl::StatusOr<v1::Buffer> UploadBuffer(Inventory& inventory, Owner owner,
                                        absl::FunctionRef<bool(v1::UploadBufferRequest&)> read);

// `write` returns false if the client has gone.
absl::Status DownloadBuffer(Inventory& inventory, Owner owner, const std::string& id,
                            absl::FunctionRef<bool(const v1::Chunk&)> write);

absl::Status DeleteBuffer(Lease lease);

// Frees the memory of a buffer whose contents cannot be trusted, and marks it as lost.
void DiscardContents(Lease& lease, const std::string& cause);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_BUFFERS_BUFFERS_H_
