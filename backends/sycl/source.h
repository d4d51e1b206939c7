// Turns a program into one file of standard SYCL 2020. The file has the kernels of gpu/source.h, a
// launcher function for each of them, and the driver of driver.h.

#ifndef STENCILD_BACKENDS_SYCL_SOURCE_H_
#define STENCILD_BACKENDS_SYCL_SOURCE_H_

#include <string>

#include "absl/status/statusor.h"
#include "backends/gpu/source.h"

namespace stencild::backends::sycl {

// Returns an error if SYCL cannot use the variant's work group or SIMD width.
absl::Status CheckWorkGroup(const v1::Variant& variant);

// A SYCL runtime has one table of kernel names for the whole process. So the kernels are put in a
// namespace that is named after a digest of the text and of `toolchain`.
//
// Requires: `variant` has been checked, and its defaults have been filled in.
absl::StatusOr<gpu::Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                       const std::string& toolchain, compiler::Trace trace = {});

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_SOURCE_H_
