#include "backends/sycl/source.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "backends/gpu/tiling.h"
#include "backends/sycl/driver.h"
#include "base/abi/gpu.h"
#include "base/abi/sycl.h"
#include "base/sha256.h"
#include "base/status.h"

namespace stencild::backends::sycl {
namespace {

using absl::StrCat;

// Returns the dimension of an nd_range that corresponds to an extent of a work group. stencild's
// extents begin with the fastest-varying, as CUDA's do, and SYCL's end with it. Only this function
// knows that.
constexpr int DimensionOf(int extent) { return 2 - extent; }

// Joins `extents`, which begin with the fastest-varying, into an argument list in SYCL's order.
std::string Arguments(const std::array<std::string, 3>& extents) {
  std::array<std::string, 3> arguments;
  for (int i = 0; i < 3; ++i) arguments[DimensionOf(i)] = extents[i];
  return absl::StrJoin(arguments, ", ");
}

constexpr absl::string_view kHeaders = R"(#include <sycl/sycl.hpp>

#include <cstring>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "fast math would change the results"
#endif

)";

// A SYCL kernel gets its indices from an nd_item, so all functions are members of a struct that
// holds one.
constexpr absl::string_view kPreamble = R"(
struct WorkItem {
sycl::nd_item<3> item;
void* local_memory;

i64 GroupIndex() { return item.get_group($fastest); }
i64 GroupCount() { return item.get_group_range($fastest); }
int Thread0() { return item.get_local_id($fastest); }
int Thread1() { return item.get_local_id($middle); }
int Thread2() { return item.get_local_id($slowest); }
void Barrier() { sycl::group_barrier(item.get_group()); }
f32 FromBits(u32 bits) { return sycl::bit_cast<f32>(bits); }
f64 FromBits(u64 bits) { return sycl::bit_cast<f64>(bits); }
u32 Opaque(u32 bits) { return bits; }
)";

constexpr absl::string_view kLauncher = R"(
struct $symbol_kernel {
  WorkItem::$parameters p;$member
  [[sycl::reqd_work_group_size($group)]]$simd
  void operator()(sycl::nd_item<3> item) const { WorkItem{item, $local}.$symbol(p); }
};
extern "C" const char* $prefix$symbol(void* queue, std::size_t groups, const void* bytes) {
  WorkItem::$parameters p;
  std::memcpy(&p, bytes, sizeof(p));
  return Guarded([&] {
    Queue(queue).submit([&](sycl::handler& handler) {
      handler.parallel_for(sycl::nd_range<3>({$grid}, {$group}), $symbol_kernel{p$accessor});
    });
  });
}
)";

int Width(const v1::Variant& variant) { return std::max(variant.simd_width(), 1); }

// Converts the work group from SYCL's work items to the points that the emitter counts. Each work
// item takes as many points as the SIMD width, unless `simd_attribute` leaves the vectorisation to
// the toolchain.
v1::Variant VariantForEmitter(v1::Variant variant) {
  if (variant.simd_attribute()) {
    variant.clear_simd_width();
  } else if (!variant.work_group().empty()) {
    variant.set_work_group(0, variant.work_group(0) * Width(variant));
  }
  return variant;
}

std::string Launcher(const gpu::Function& function, const v1::Variant& variant) {
  const auto [x, y, z] = function.threads;
  const bool shares = function.role == gpu::Function::kReduction;
  const bool is_widened = variant.simd_attribute() && function.role == gpu::Function::kTiles;
  return absl::StrReplaceAll(
      kLauncher,
      {{"$symbol", function.symbol},
       {"$parameters", function.parameters},
       {"$prefix", sycl_abi::kLauncherPrefix},
       {"$group", Arguments({StrCat(x), StrCat(y), StrCat(z)})},
       {"$grid", Arguments({StrCat("groups * ", x), StrCat(y), StrCat(z)})},
       {"$simd", is_widened ? StrCat(" [[intel::num_simd_work_items(", Width(variant), ")]]") : ""},
       {"$member", shares ? "\n  sycl::local_accessor<u64> local;" : ""},
       {"$local", shares ? "&local[0]" : "nullptr"},
       {"$accessor", shares ? StrCat(", {", stencild::gpu::kFixedThreads, ", handler}") : ""}});
}

}  // namespace

absl::Status CheckWorkGroup(const v1::Variant& variant) {
  RETURN_IF_ERROR(gpu::CheckWorkGroup(variant, gpu::Extents::kOfThreads));
  if (variant.simd_attribute() && variant.work_group().empty()) {
    return Invalid("the SIMD attribute needs a work group, whose fastest extent the width divides");
  }
  return absl::OkStatus();
}

absl::StatusOr<gpu::Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                       const std::string& toolchain, compiler::Trace trace) {
  const std::string preamble =
      absl::StrReplaceAll(kPreamble, {{"$fastest", StrCat(DimensionOf(0))},
                                      {"$middle", StrCat(DimensionOf(1))},
                                      {"$slowest", StrCat(DimensionOf(2))}});
  const gpu::Dialect dialect = {
      .preamble = preamble,
      .function = "inline",
      .kernel = "void $0(const $1& $2)",
      .shared_array = "$0* const shared = static_cast<$0*>(local_memory);",
      .math = {.prefix = "sycl::", .single_suffix = ""},
      .most_parameter_bytes = stencild::gpu::kPortableParameterBytes,
      .machine = compiler::kAnyGpuMachine};
  ASSIGN_OR_RETURN(gpu::Source source,
                   gpu::EmitSource(program, VariantForEmitter(variant), dialect, trace));
  std::string body = StrCat(source.text, "};\n", kDriverText);
  for (const gpu::Function& function : source.functions) body += Launcher(function, variant);
  source.text = StrCat(kHeaders, "namespace stencild_", Sha256(toolchain + body).substr(0, 32),
                       " {\n", body, "}\n");
  return source;
}

}  // namespace stencild::backends::sycl
