// The stand-ins' cubin and PTX, and the compiler that makes them run.

#ifndef STENCILD_TESTS_STAND_IN_IMAGE_H_
#define STENCILD_TESTS_STAND_IN_IMAGE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace stencild::stand_in {

// Of the stand-in NVRTC. No real one has it, so their cache keys differ.
inline constexpr int kToolkitVersion = 13990;

struct Image {
  bool is_ptx = false;
  int architecture = 0;
  // A cubin holds a shared object, and PTX the kernels' own text, which the driver compiles.
  std::string contents;
};

std::string Encode(const Image& image);
// Like the driver, it is not told the size.
std::optional<Image> Decode(const char* bytes);

// Compiles CUDA C++ to a shared object that follows kernel.h. An error holds the compiler's log.
absl::StatusOr<std::string> CompileForHost(const std::string& source);

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_IMAGE_H_
