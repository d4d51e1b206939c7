// Converts Python objects to the arguments of a call, without copying any array.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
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

// The arguments of one call. It keeps the arrays' memory alive and in place for as long as it
// lives. Only the accessors may be called without the GIL.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  // Converts `objects`, and may be called once. An array is a Python buffer, a DLPack tensor, a
  // Field, an xarray.DataArray or a GT4Py field. Requires: `objects` outlives this.
  absl::Status Convert(const Signature& signature, const nanobind::tuple& objects);

  // Like Convert(), but for a CUDA call. Without `stream`, the call uses the stream of the first
  // array that has one, or else the default stream. Host arrays are passed on for the runtime to
  // check, since only the driver knows whether their memory is managed.
  absl::Status ConvertForGpu(const Signature& signature, const nanobind::tuple& objects,
                             std::optional<uintptr_t> stream);

  // Converts one array that is not an argument of a call, and returns whether it offers memory on a
  // GPU. Use it instead of the two functions above.
  absl::StatusOr<bool> ConvertArray(nanobind::handle object);

  // Returns a view of a bare array in host memory that is not an argument of a call. Use it instead
  // of the functions above.
  absl::StatusOr<Array> BorrowFromHost(nanobind::handle owner);

  // Tells the libraries that own the outputs among `objects` that those are being written. It needs
  // the GIL.
  void NoteWrites(absl::Span<const ParameterId> outputs, const nanobind::tuple& objects) const;

  // Returns an object that keeps the arrays' memory alive and in place from now on, instead of this
  // one. It needs the GIL, and so does its destruction.
  std::shared_ptr<const Arguments> HandOverMemory();

  absl::Span<const Argument> get() const { return arguments_; }
  Array& array(int index) { return std::get<Array>(arguments_[index]); }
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
  // For a CUDA call, how each argument exposes its GPU memory.
  std::vector<std::optional<GpuOffer>> offers_;
  std::optional<Stream> stream_;
  std::vector<Stream> other_streams_;
  // This vector is never reallocated, since a Py_buffer may point into itself.
  std::vector<Py_buffer> buffers_;
  std::vector<nanobind::ndarray<nanobind::ro>> tensors_;
  // The arrays on a GPU, and the objects that the names of the axes point into.
  std::vector<nanobind::object> kept_;
};

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
