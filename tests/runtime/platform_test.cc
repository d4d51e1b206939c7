#include "runtime/platform.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/compilation.h"
#include "base/values/layout.h"
#include "ir/proto.h"
#include "proto/conversions.h"
#include "stencild/ir/parser.h"
#include "tests/status_matchers.h"

namespace stencild::runtime {
namespace {

using ::testing::ElementsAreArray;

TEST(Platforms, EveryBackendHasOneWithTheSameDefaultLayout) {
  const ir::Program program = Unwrap(
      ir::Parse("horizontal I; vertical K; stencil copy(a: f64[I, K], b: f64[I, K]) { b = a; }"));
  for (const backends::BackendInfo& backend : backends::ListBackends()) {
    SCOPED_TRACE(backend.name);
    const Platform* platform = FindPlatform(backend.name);
    ASSERT_NE(platform, nullptr);
    if (!backend.unavailable.empty()) continue;
    v1::Variant variant;
    variant.set_backend(backend.name);
    variant.set_target(backend.targets.front());
    EXPECT_THAT(Unwrap(backends::Prepare(ir::ToProto(program), variant)).variant.layout(),
                ElementsAreArray(DefaultLayout(program.signature, platform->default_layout)));
  }
}

TEST(Platforms, CodeOfAnUnknownBackendIsRefusedByName) {
  v1::Artifact artifact;
  artifact.mutable_variant()->set_backend("abacus");
  artifact.mutable_variant()->set_abi_version(kAbiVersion);
  const absl::Status status = Executable::Load(artifact).status();
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  EXPECT_EQ(status.message(), "this client cannot load code of the backend 'abacus'");
}

TEST(DeviceId, IsAPlatformWithDevicesAndAnOrdinal) {
  EXPECT_EQ(DeviceId::Parse("sycl:12").value_or(DeviceId{FindPlatform("cuda")}).ToString(),
            "sycl:12");
  for (const char* id : {"", "cpu", "cpu:0", "cuda", "cuda:", "cuda:x", "cuda:0:1", "abacus:0"}) {
    EXPECT_FALSE(DeviceId::Parse(id).has_value()) << id;
  }
}

}  // namespace
}  // namespace stencild::runtime
