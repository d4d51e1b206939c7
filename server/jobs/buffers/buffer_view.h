// A buffer's description, as the runtime sees it.

#ifndef STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_
#define STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "stencild/base/array.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// Checks the type and the axes, and returns the size in bytes.
absl::StatusOr<int64_t> MeasureBuffer(const v1::Buffer& buffer);

// Whether their types are equal, and their axes, in order.
bool HaveOneShape(const v1::Buffer& a, const v1::Buffer& b);

// The names of the axes stay in `buffer`. Requires: MeasureBuffer() accepts it.
Array ViewOf(const v1::Buffer& buffer, void* data);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_
