#include "absl/strings/str_split.h"
#include "tests/end_to_end/stencilctl.h"

namespace stencild {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

TEST_F(Stencilctl, ExplainsAsTextAsJsonAndAsAGraph) {
  EXPECT_THAT(Run({"explain", file_, "--size", "I=1000,K=80"}),
              AllOf(HasSubstr("contiguous along K"), HasSubstr("writes  du"),
                    HasSubstr("difference.stencil:4"), HasSubstr("1.3 MB")));
  EXPECT_THAT(Run({"explain", file_, "--contiguous", "horizontal"}),
              HasSubstr("contiguous along I"));
  EXPECT_THAT(Run({"explain", "--size", "I=10", "--size", "K=2", file_, "--json"}),
              HasSubstr(R"("total_bytes": 320)"));
  EXPECT_THAT(Run({"explain", file_, "--dot"}), StartsWith("digraph {"));
  EXPECT_THAT(Run({"compile", file_}), HasSubstr("cache: hit"));
}

TEST_F(Stencilctl, PrintsEveryStageThatItListsForAnUnknownOne) {
  const std::string error = Fail({"explain", file_, "--after", "fortran"});
  ASSERT_THAT(error, HasSubstr("no stage 'fortran'; choose from "));
  const std::vector<std::string> stages =
      absl::StrSplit(error.substr(error.find("input")), absl::ByAnyChar(", \n"), absl::SkipEmpty());
  EXPECT_THAT(stages, IsSupersetOf({"input", "domains", "fuse", "lower", "llvm", "assembly"}));
  for (const std::string& stage : stages) {
    EXPECT_NE(Run({"explain", file_, "--after", stage}), "") << stage;
  }
  EXPECT_EQ(Run({"explain", file_, "--after", "input"}), Run({"print", file_}));
  EXPECT_THAT(Run({"explain", file_, "--after", "lower"}), HasSubstr("= result du: f64["));
  EXPECT_THAT(Run({"explain", file_, "--after", "assembly"}), HasSubstr("stencild_kernel_0:"));
  // No text has taken the artifact's place in the cache.
  EXPECT_THAT(Run({"compile", file_}), HasSubstr("cache: miss"));
}

TEST_F(Stencilctl, KeepsTheStagesOfProgramsApartThatDifferInNameAlone) {
  for (const std::string name : {"first", "second"}) {
    const std::string file =
        folder_.Write(name, "vertical K;  stencil " + name + "(x: f64[K]) { x = -x; }");
    EXPECT_THAT(Run({"explain", file, "--after", "input"}), HasSubstr("stencil " + name));
  }
}

TEST_F(Stencilctl, SaysWhatItCannotExplain) {
  EXPECT_THAT(Fail({"explain", file_, "--backend", "reference"}), HasSubstr("no kernels"));
  EXPECT_THAT(Fail({"explain", file_, "--after", ""}), HasSubstr("not the name of a stage"));
  EXPECT_THAT(Fail({"explain", file_, "--after", std::string(300, 'x')}), HasSubstr("at most"));
  EXPECT_THAT(Fail({"explain", file_, "--size", "K"}), HasSubstr("as in K=80"));
  EXPECT_THAT(Fail({"explain", file_, "--size", "K=1,K=2"}), HasSubstr("has a size already"));
  EXPECT_THAT(Fail({"explain", file_, "--dot", "--after", "lower"}, 2), HasSubstr("excludes"));
}

}  // namespace
}  // namespace stencild
