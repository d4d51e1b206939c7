#include "tests/emulation/test_target.h"

#include <cstdlib>
#include <utility>

#include "backends/compilation.h"
#include "backends/cpu/cpu.h"
#include "base/status.h"
#include "ir/proto.h"
#include "proto/conversions.h"
#include "runtime/executable.h"
#include "tests/emulation/forwarding.h"

namespace stencild::emulation {
namespace {

constexpr backends::cpu::Target kWideOnAvx2 = {
    .name = "x86-64-v4-on-avx2", .processor = "x86-64-v3", .vector_bytes = 64};

absl::StatusOr<v1::Artifact> CompileWide(const backends::Compilation& compilation) {
  v1::Artifact artifact;
  *artifact.mutable_variant() = compilation.variant;
  *artifact.mutable_signature() = ToProto(compilation.program.signature);
  for (const ParameterId id : ir::Outputs(compilation.program)) artifact.add_outputs(id);
  RETURN_IF_ERROR(backends::cpu::CompileFor(kWideOnAvx2, compilation.program, artifact, {}));
  return artifact;
}

}  // namespace

absl::StatusOr<v1::Artifact> CompileForTestTarget(const std::string& target,
                                                  const ir::Program& program, v1::Variant variant) {
  const bool is_wide = target == kWideOnAvx2.name;
  variant.set_target(is_wide ? kWideOnAvx2.processor : target);
  ASSIGN_OR_RETURN(const auto compilation, backends::Prepare(ir::ToProto(program), variant));
  if (is_wide) return CompileWide(compilation);
  ASSIGN_OR_RETURN(const std::string bytes, backends::Compile(compilation));
  ASSIGN_OR_RETURN(v1::Artifact artifact, runtime::ParseArtifact(bytes));
  const char* guest = std::getenv("STENCILD_TEST_GUEST");
  if (guest == nullptr) return artifact;
  return ForwardKernels(std::move(artifact), guest);
}

}  // namespace stencild::emulation
