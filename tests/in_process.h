// Compiles and runs programs without a daemon, on arrays that tests can spell out.

#ifndef STENCILD_TESTS_IN_PROCESS_H_
#define STENCILD_TESTS_IN_PROCESS_H_

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/executable.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild {

// The dimensions that the programs of most tests use.
inline constexpr const char* kTestDimensions = R"(
  horizontal I, J, Cell, Edge, Vertex;
  vertical K, KHalf;
  local V2E(3), E2V(2);
)";

// Parses `text` after kTestDimensions, and ends the current test if that fails.
ir::Program ParseTest(const std::string& text);

// Whether `make test-sycl` is running, and so there is a toolchain.
bool TestsSycl();

struct Setting {
  std::string backend = "cpu";
  // Empty for the host's.
  std::string target;
  bool fused_multiply_add = true;
  bool check_reads = false;
  bool check_finite = false;
  std::vector<int> work_group;
  int simd_width = 0;
  // Even if the arguments do not need them.
  bool wide_offsets = false;
  // If not zero, each extent of a column group's tiles, so that a small domain has several.
  int tile = 0;
  std::string tuning;

  friend std::ostream& operator<<(std::ostream& out, const Setting& setting) {
    out << setting.backend << ' ' << setting.target;
    for (const int extent : setting.work_group) out << " x" << extent;
    return out << ", width " << setting.simd_width << ", tile " << setting.tile << ", tuning '"
               << setting.tuning << "'" << (setting.fused_multiply_add ? ", fused" : "")
               << (setting.check_reads ? ", checking" : "")
               << (setting.check_finite ? ", finite" : "");
  }
};

// `setting` as a request. Requires: it names a target.
v1::Variant ToVariant(const Setting& setting);

absl::StatusOr<v1::Artifact> CompileArtifact(const ir::Program& program,
                                             const v1::Variant& variant);

// Compiles for the layout of `arguments`, which come from Bind(), or else for the usual one.
// On the CPU, $STENCILD_TEST_TARGET overrides the setting's target: see emulation/test_target.h.
absl::StatusOr<std::unique_ptr<runtime::Executable>> Load(
    const ir::Program& program, const Setting& setting, absl::Span<const Argument> arguments = {});

// For the CUDA backend, the arrays are copied to the device and back. That is the stand-in for a
// GPU, unless $STENCILD_TEST_GPU is set.
absl::Status RunProgram(const ir::Program& program, const Setting& setting,
                        absl::Span<const Argument> arguments);

// A view of `values` in C order. Without `axes` it has one, which starts at zero.
template <typename T>
Array View(std::vector<T>& values, absl::InlinedVector<Axis, 4> axes = {}) {
  if (axes.empty()) axes = {{.size = std::ssize(values)}};
  return DenseArray(values.data(), std::move(axes));
}

// The axis with the indices [start, stop).
inline Axis Span(int64_t start, int64_t stop) { return {.start = start, .size = stop - start}; }

}  // namespace stencild

#endif  // STENCILD_TESTS_IN_PROCESS_H_
