#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "backends/compilation.h"
#include "backends/fingerprint.h"
#include "ir/proto.h"
#include "stencild/ir/parser.h"
#include "tests/in_process.h"
#include "tests/stand_in/select.h"
#include "tests/status_matchers.h"

namespace stencild::backends {

// The linker takes this definition, and leaves the generated one in its library.
const char* fingerprint = "this build";
const char* CompilerFingerprint() { return fingerprint; }

namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

v1::Program Example(const std::string& skip = "-1", const std::string& value = "1.0") {
  return ir::ToProto(
      ParseTest("stencil f(secret: f64[Edge, K], V2E: i32[Vertex, V2E] -> Edge skip " + skip +
                ", v: f64[Vertex, K]) { v = exp(secret[V2E(0)]) + " + value + "; }"));
}

v1::Variant Cpu() {
  v1::Variant variant;
  variant.set_backend("cpu");
  variant.set_target("x86-64-v3");
  return variant;
}

std::string Key(const v1::Program& program, const v1::Variant& variant = Cpu()) {
  return Unwrap(Prepare(program, variant)).key;
}

TEST(CacheKey, IgnoresNamesOfFilesAndLinesAndTheOrderOfWriting) {
  const auto key = [](const std::string& body, const std::string& file) {
    return Key(ir::ToProto(
        Unwrap(ir::Parse("vertical K; stencil " + file + "(x: f64[K]) {" + body + "}", file))));
  };
  EXPECT_EQ(key("x = sin(x) + cos(x);", "a"),
            key("\n\nlet c = cos(x); let unused = 2 * x;\nlet s = sin(x); x = s + c;", "b"));
}

TEST(CacheKey, IgnoresTheOrderOfProtobufFields) {
  v1::Program first = Example();
  v1::Program rest;
  rest.mutable_signature()->Swap(first.mutable_signature());
  v1::Program reordered;
  ASSERT_TRUE(reordered.ParseFromString(first.SerializeAsString() + rest.SerializeAsString()));
  EXPECT_EQ(Key(reordered), Key(Example()));
}

TEST(CacheKey, IgnoresHowTheVariantWasEncoded) {
  // `check_reads` comes first here, and spells out its default.
  v1::Variant variant;
  ASSERT_TRUE(variant.ParseFromString(std::string("\x30\x00", 2) + Cpu().SerializeAsString()));
  EXPECT_EQ(Key(Example(), variant), Key(Example()));
}

TEST(CacheKey, IsTheSameWhenDefaultsAreSpelledOut) {
  EXPECT_EQ(Key(Example(), Unwrap(Prepare(Example(), Cpu())).variant), Key(Example()));
}

TEST(CacheKey, ChangesWithEachThingThatChangesTheBinary) {
  const auto with = [](auto change) {
    v1::Variant variant = Cpu();
    change(variant);
    return Key(Example(), variant);
  };
  const std::set<std::string> keys = {
      Key(Example()),
      Key(Example("-2")),
      Key(Example("-1", "-0.0")),
      Key(Example("-1", "0.0")),
      with([](v1::Variant& v) { v.set_target("x86-64-v2"); }),
      with([](v1::Variant& v) { v.set_check_reads(true); }),
      with([](v1::Variant& v) { v.set_disable_fused_multiply_add(true); }),
      with([](v1::Variant& v) {
        for (const int none : {-1, -1, -1}) v.add_layout(none);
      }),
      with([](v1::Variant& v) {
        v.set_backend("reference");
        v.clear_target();
      }),
  };
  EXPECT_THAT(keys, SizeIs(9));
}

TEST(CacheKey, ChangesWithEachLaunchOption) {
  stand_in::UseStandIns();
  const auto with = [](Setting setting) {
    setting.backend = "cuda";
    setting.target = "sm_90";
    return Key(Example(), ToVariant(setting));
  };
  const std::set<std::string> keys = {
      with({}),
      with({.work_group = {8, 4}}),
      with({.work_group = {8, 4, 1}}),
      with({.work_group = {84}}),
      with({.simd_width = 2}),
      with({.wide_offsets = true}),
  };
  EXPECT_THAT(keys, SizeIs(6));
}

TEST(CacheKey, ChangesWithTheCompiler) {
  const std::string before = Key(Example());
  fingerprint = "a later build";
  EXPECT_NE(Key(Example()), before);
}

TEST(CacheKey, TellsTrueFromOneFromOnePointZero) {
  const auto key = [](const std::string& constant) {
    return Key(
        ir::ToProto(ParseTest("stencil f(a: bool[], b: i64[], c: f64[]) {" + constant + ";}")));
  };
  EXPECT_THAT((std::set{key("a = true"), key("b = 1"), key("c = 1.0")}), SizeIs(3));
}

TEST(Prepare, RefusesABadVariant) {
  v1::Variant variant = Cpu();
  variant.set_target("native");
  EXPECT_THAT(Prepare(Example(), variant),
              IsError(kInvalid, "no target 'native'; choose from x86-64,"));
  variant.set_backend("fortran");
  EXPECT_THAT(Prepare(Example(), variant), IsError(kInvalid, "no backend 'fortran'"));
  variant = Cpu();
  variant.add_layout(0);
  EXPECT_THAT(Prepare(Example(), variant), IsError(kInvalid, "the layout has 1 entries"));
  variant = Cpu();
  variant.set_simd_width(4);
  EXPECT_THAT(Prepare(Example(), variant), IsError(kInvalid, "are for GPUs"));
  variant = Cpu();
  variant.set_abi_version(99);
  EXPECT_THAT(Prepare(Example(), variant),
              IsError(absl::StatusCode::kFailedPrecondition, "ABI 99"));
}

TEST(Prepare, RefusesAFieldOfALaterVersion) {
  const std::string known = Cpu().SerializeAsString();
  // Field 100 as a zero and as a string, field 1 with the wrong type, and the two markers of
  // HasUnknownFields().
  for (const std::string& unknown : std::vector<std::string>{{"\xA0\x06\x00", 3},
                                                             "\xA2\x06\x01x",
                                                             "\x08\x01",
                                                             "\xC0\xA3\x09\x01",
                                                             "\xC0\xA3\x09\x02"}) {
    for (const std::string& bytes : {known + unknown, unknown + known}) {
      v1::Variant variant;
      ASSERT_TRUE(variant.ParseFromString(bytes));
      EXPECT_THAT(Prepare(Example(), variant),
                  IsError(absl::StatusCode::kFailedPrecondition, "too old for"));
    }
  }
}

TEST(Compile, GivesEqualBytesForEveryTargetAndKeepsNamesOutOfTheCode) {
  for (const char* target :
       {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "armv8-a", "neoverse-v2"}) {
    v1::Variant variant = Cpu();
    variant.set_target(target);
    const Compilation compilation = Unwrap(Prepare(Example(), variant));
    const std::string bytes = Unwrap(Compile(compilation));
    EXPECT_TRUE(Unwrap(Compile(compilation)) == bytes) << target;
    const v1::Artifact artifact = Unwrap(runtime::ParseArtifact(bytes));
    EXPECT_THAT(artifact.code(), HasSubstr("stencild_kernel_0"));
    EXPECT_THAT(artifact.code(), Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace stencild::backends
