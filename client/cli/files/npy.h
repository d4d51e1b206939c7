// Reads and writes NumPy's .npy format, versions 1 to 3.

#ifndef STENCILD_CLIENT_CLI_FILES_NPY_H_
#define STENCILD_CLIENT_CLI_FILES_NPY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/base/array.h"

namespace stencild::cli {

// A dense array that owns its elements.
struct NpyArray {
  static absl::StatusOr<NpyArray> Zeros(ScalarType type, std::vector<int64_t> shape);
  // Returns a dense copy of `view`, in C order.
  static absl::StatusOr<NpyArray> CopyOf(const Array& view);

  // Returns the stride of each axis, in elements.
  std::vector<int64_t> Strides() const;
  Array View();

  ScalarType type = ScalarType::kF64;
  std::vector<int64_t> shape;
  // Whether the first axis is the contiguous one.
  bool fortran_order = false;
  // The elements, in the host's byte order.
  std::string bytes;
};

// Returns whether `view` is contiguous and in C order, so that CopyOf() would not rearrange it.
bool IsInCOrder(const Array& view);

// Parses the whole contents of a .npy file.
absl::StatusOr<NpyArray> ParseNpy(std::string file);

// Returns the header for `array`. A .npy file consists of this header, followed by `array.bytes`.
std::string NpyHeader(const NpyArray& array);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_NPY_H_
