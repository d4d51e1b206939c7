// A program as one file of standard SYCL 2020.

#ifndef STENCILD_BACKENDS_SYCL_SOURCE_H_
#define STENCILD_BACKENDS_SYCL_SOURCE_H_

#include <string>

#include "absl/status/statusor.h"
#include "backends/gpu/source.h"

namespace stencild::backends::sycl {

// Says why the variant's work group and SIMD width cannot be used, if they cannot.
absl::Status CheckWorkGroup(const v1::Variant& variant);

// Its kernels' names differ from those of any other text or `toolchain`, since a SYCL runtime has
// one table of them for the whole process.
//
// Requires: `variant` is complete and has been checked.
absl::StatusOr<gpu::Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                       const std::string& toolchain, compiler::Trace trace = {});

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_SOURCE_H_
