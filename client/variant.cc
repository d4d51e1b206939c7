#include "client/variant.h"

#include "base/status.h"
#include "base/values/layout.h"
#include "proto/conversions.h"
#include "runtime/platform.h"

namespace stencild {

v1::Variant CodeOptions(const CompileOptions& options) {
  v1::Variant variant;
  variant.set_disable_fused_multiply_add(!options.fused_multiply_add);
  variant.set_check_reads(options.check_reads);
  variant.set_check_finite(options.check_finite);
  variant.mutable_work_group()->Assign(options.work_group.begin(), options.work_group.end());
  variant.set_tuning(options.tuning);
  variant.set_simd_width(options.simd_width);
  variant.set_simd_attribute(options.simd_attribute);
  return variant;
}

absl::StatusOr<v1::Variant> ToVariant(const CompileOptions& options, const Signature& signature) {
  v1::Variant variant = CodeOptions(options);
  variant.set_backend(options.backend);
  variant.set_target(options.target);
  if (options.target.empty()) {
    ASSIGN_OR_RETURN(*variant.mutable_target(), runtime::DefaultTarget(options.backend));
  }
  variant.set_abi_version(kAbiVersion);
  if (options.contiguous) {
    const Layout layout = DefaultLayout(signature, *options.contiguous);
    variant.mutable_layout()->Assign(layout.begin(), layout.end());
  }
  return variant;
}

}  // namespace stencild
