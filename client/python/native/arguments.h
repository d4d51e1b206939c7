// From Python's objects to the arguments of a call, without copying an array.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/python/native/gpu_arrays.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/base/stream.h"

namespace stencild::python {

// stencild.Field: an array with names for its axes, or with indices that do not start at zero.
struct Field {
  nanobind::object array;
  std::optional<std::vector<std::string>> dimensions;
  std::optional<std::vector<int64_t>> start;
};

// Keeps the arrays' memory in place for as long as it lives. Only the accessors may be called
// without the GIL.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  // Call once. An array is a buffer, a DLPack tensor, a Field or a field of GT4Py.
  // Requires: `objects` outlives this.
  absl::Status Convert(const Signature& signature, const nanobind::tuple& objects);

  // In place of Convert(), for a call on a GPU. Without `stream`, it is to run on the stream of the
  // first array that has one, or else on the default stream. Host arrays are left for the runtime
  // to judge, since only the driver knows whether their memory is managed.
  absl::Status ConvertForGpu(const Signature& signature, const nanobind::tuple& objects,
                             std::optional<uintptr_t> stream);

  // In place of either, for a bare array in the CPU's memory that is no argument of a call.
  absl::StatusOr<Array> BorrowFromHost(nanobind::handle owner);

  // Tells the libraries of the outputs among `objects` that those are being written. It needs the
  // GIL.
  void NoteWrites(absl::Span<const ParameterId> outputs, const nanobind::tuple& objects) const;

  absl::Span<const Argument> get() const { return arguments_; }
  Stream stream() const { return stream_.value_or(Stream{}); }
  // The streams besides stream() on which the arrays' libraries work.
  absl::Span<const Stream> other_streams() const { return other_streams_; }

 private:
  // `offer` is null unless `object` is on a GPU.
  absl::Status Append(const Parameter& parameter, nanobind::handle object, const GpuOffer* offer);
  absl::StatusOr<Array> BorrowBuffer(nanobind::handle owner);
  absl::StatusOr<Array> BorrowTensor(nanobind::handle owner);
  absl::StatusOr<Array> BorrowFromGpu(nanobind::handle owner, const GpuOffer& offer);

  std::vector<Argument> arguments_;
  // For each parameter of a call on a GPU.
  std::vector<std::optional<GpuOffer>> offers_;
  std::optional<Stream> stream_;
  std::vector<Stream> other_streams_;
  // Never reallocated, since a Py_buffer may point into itself.
  std::vector<Py_buffer> buffers_;
  std::vector<nanobind::ndarray<nanobind::ro>> tensors_;
  // The names of axes live as long as these.
  std::vector<nanobind::object> domains_;
};

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
