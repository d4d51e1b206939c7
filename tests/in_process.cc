#include "tests/in_process.h"

#include <cstdlib>
#include <map>
#include <stdexcept>
#include <utility>

#include "backends/compilation.h"
#include "backends/reference/interpreter.h"
#include "base/status.h"
#include "ir/proto.h"
#include "runtime/arguments.h"
#include "runtime/cuda/device.h"
#include "runtime/gpu/mirror.h"
#include "runtime/platform.h"
#include "stencild/ir/parser.h"
#include "tests/emulation/test_target.h"
#include "tests/stand_in/select.h"

namespace stencild {
namespace {

// A SYCL compiler takes many seconds. Not thread-safe.
absl::StatusOr<std::string> CompileOnce(const backends::Compilation& compilation) {
  static auto& known = *new std::map<std::string, absl::StatusOr<std::string>>;
  if (!known.contains(compilation.key)) known[compilation.key] = backends::Compile(compilation);
  return known[compilation.key];
}

absl::StatusOr<v1::Artifact> CompileToRun(const ir::Program& program, const v1::Variant& variant) {
#if STENCILD_CPU
  const char* target = std::getenv("STENCILD_TEST_TARGET");
  if (target != nullptr && variant.backend() == "cpu") {
    return emulation::CompileForTestTarget(target, program, variant);
  }
#endif
  return CompileArtifact(program, variant);
}

}  // namespace

bool TestsSycl() { return std::getenv("STENCILD_TEST_SYCL") != nullptr; }

ir::Program ParseTest(const std::string& text) {
  absl::StatusOr<ir::Program> program = ir::Parse(kTestDimensions + text);
  if (!program.ok()) throw std::runtime_error(program.status().ToString());
  return *std::move(program);
}

v1::Variant ToVariant(const Setting& setting) {
  v1::Variant variant;
  variant.set_backend(setting.backend);
  variant.set_target(setting.target);
  variant.set_disable_fused_multiply_add(!setting.fused_multiply_add);
  variant.set_check_reads(setting.check_reads);
  variant.set_check_finite(setting.check_finite);
  variant.mutable_work_group()->Assign(setting.work_group.begin(), setting.work_group.end());
  variant.set_tuning(setting.tuning);
  variant.set_simd_width(setting.simd_width);
  variant.set_wide_offsets(setting.wide_offsets);
  return variant;
}

absl::StatusOr<v1::Artifact> CompileArtifact(const ir::Program& program,
                                             const v1::Variant& variant) {
  ASSIGN_OR_RETURN(const auto compilation, backends::Prepare(ir::ToProto(program), variant));
  ASSIGN_OR_RETURN(const std::string bytes, variant.backend() == "sycl"
                                                ? CompileOnce(compilation)
                                                : backends::Compile(compilation));
  return runtime::ParseArtifact(bytes);
}

absl::StatusOr<std::unique_ptr<runtime::Executable>> Load(const ir::Program& program,
                                                          const Setting& setting,
                                                          absl::Span<const Argument> arguments) {
  if (setting.backend == "cuda") stand_in::UseStandIns();
  v1::Variant variant = ToVariant(setting);
  if (setting.target.empty()) {
    ASSIGN_OR_RETURN(*variant.mutable_target(), runtime::DefaultTarget(setting.backend));
  }
  if (!arguments.empty()) variant = runtime::VariantFor(variant, program.signature, arguments);
  if (setting.wide_offsets) variant.set_wide_offsets(true);
  ASSIGN_OR_RETURN(v1::Artifact artifact, CompileToRun(program, variant));
  for (v1::Plan::ColumnGroup& group : *artifact.mutable_plan()->mutable_column_groups()) {
    if (setting.tile == 0) break;
    std::ranges::fill(*group.mutable_tile(), setting.tile);
    group.clear_tile_points();
  }
  return runtime::Executable::Load(std::move(artifact));
}

absl::Status RunProgram(const ir::Program& program, const Setting& setting,
                        absl::Span<const Argument> arguments) {
  ASSIGN_OR_RETURN(const std::vector<Argument> bound,
                   runtime::Bind(program.signature, ir::Outputs(program), arguments));
  if (setting.backend == "reference")
    return reference::Interpret(program, bound, setting.check_reads);
  ASSIGN_OR_RETURN(const auto executable, Load(program, setting, bound));
  if (!executable->Accepts(bound)) return absl::InternalError("compiled for another layout");
  const auto run = [&](absl::Span<const Argument> placed) { return executable->Run(placed); };
  if (setting.backend != "cuda") return run(bound);
  ASSIGN_OR_RETURN(const runtime::cuda::Device* device, runtime::cuda::Device::Get(0));
  return runtime::WithDeviceCopies(*device, bound, run);
}

}  // namespace stencild
