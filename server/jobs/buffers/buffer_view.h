// Validates the description of a buffer, and converts it to the runtime's array view.

#ifndef STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_
#define STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "stencild/base/array.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild::server {

// Checks the type and the axes, and returns the size in bytes.
absl::StatusOr<int64_t> MeasureBuffer(const v1::Buffer& buffer);

// Returns whether the buffers have the same type and the same axes in the same order.
bool HaveSameShape(const v1::Buffer& a, const v1::Buffer& b);

// Returns a dense view of `data` with the shape of `buffer`. The view refers to the axis names in
// `buffer`, which must outlive it. Requires: MeasureBuffer() accepts `buffer`.
Array ViewOf(const v1::Buffer& buffer, void* data);

// A part of a buffer. The address of `array` is that of the whole, and `offset` bytes must be
// added.
struct BufferPart {
  Array array;
  int64_t offset = 0;
};

// Fails unless `view` lies within `whole`, which comes from ViewOf().
absl::StatusOr<BufferPart> PartOf(const Array& whole, const v1::BufferView& view);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_BUFFERS_BUFFER_VIEW_H_
