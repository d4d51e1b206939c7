#include "client/cli/files/file_arguments.h"

#include <filesystem>
#include <iterator>

#include "base/os/file.h"
#include "client/cli/files/output_files.h"
#include "stencild/ir/parser.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

auto IsRefused(const char* text) { return IsError(StatusCode::kInvalidArgument, text); }

class FileArguments : public ::testing::Test {
 protected:
  std::string Input(const std::string& name, std::vector<int64_t> shape,
                    ScalarType type = ScalarType::kF64) {
    const NpyArray array = Unwrap(NpyArray::Zeros(type, std::move(shape)));
    return name + "=" + folder_.Write(name + ".npy", NpyHeader(array) + array.bytes);
  }
  absl::StatusOr<Invocation> Load() { return LoadArguments(program_, flags_); }

  TemporaryFolder folder_;
  ir::Program program_ = Unwrap(ir::Parse(R"(
    horizontal I;  vertical K;
    stencil scale(n: i8, x: f64[I, K], w: f64[K], y: f64[I, K]) { y = f64(n) * x * w; })"));
  ArgumentFlags flags_ = {
      .set = {"n=-3"}, .in = {Input("x", {2, 3}), Input("w", {3})}, .out = {"y=y.npy"}};
};

TEST_F(FileArguments, GivesAnOutputTheRangeThatTheInputsShare) {
  flags_.in[0] = Input("x", {3, 2});
  flags_.axes = {"x=K,I"};
  flags_.start = {"x=0,-1"};
  Invocation invocation = Unwrap(Load());
  const std::vector<Argument> views = invocation.Arguments();
  EXPECT_TRUE(std::get<Scalar>(views[0]) == Scalar(int8_t{-3}));
  EXPECT_THAT(std::get<Array>(views[1]).axes,
              ElementsAre(FieldsAre("I", -1, 2, 1), FieldsAre("K", 0, 3, 2)));
  EXPECT_THAT(std::get<Array>(views[3]).axes,
              ElementsAre(FieldsAre("I", -1, 2, 3), FieldsAre("K", 0, 3, 1)));
}

TEST_F(FileArguments, NeedsAShapeWhereTheInputsDisagree) {
  flags_.in[1] = Input("w", {4});
  EXPECT_THAT(Load(), IsRefused("K is [0, 3) in 'x' but [0, 4) in 'w': add --shape y=I,K"));
  flags_.shape = {"y=1,2"};
  EXPECT_THAT(Unwrap(Load()).arguments[3].array.shape, ElementsAre(1, 2));
}

TEST_F(FileArguments, NamesAMissingArgument) {
  flags_.out.clear();
  EXPECT_THAT(Load(), IsRefused("'y' is missing: add --out y=FILE"));
  flags_.in.push_back(Input("y", {2, 3}));
  EXPECT_THAT(Load(), IsRefused("no result would be kept"));
  flags_.in.clear();
  EXPECT_THAT(Load(), IsRefused("'x' is missing: add --in x=FILE"));
  flags_.set.clear();
  EXPECT_THAT(Load(), IsRefused("'n' is missing: add --set n=VALUE"));
}

TEST_F(FileArguments, NeedsTheContentsOfAnOutputThatIsReadBeforeItIsWritten) {
  flags_ = {.out = {"x=x.npy"}, .shape = {"x=2"}};
  program_ = Unwrap(ir::Parse("vertical K; stencil f(x: f64[K]) { x = x + 1.0; }"));
  EXPECT_THAT(Load(), IsRefused("add --in x=FILE"));
  program_ = Unwrap(ir::Parse("vertical K; stencil f(x: f64[K]) { x = 1.0; x = x + 1.0; }"));
  EXPECT_OK(Load());
}

TEST_F(FileArguments, RefusesAFileThatDoesNotFit) {
  flags_.in[0] = Input("x", {2, 3}, ScalarType::kF32);
  EXPECT_THAT(Load(), IsRefused("x.npy holds f32, but 'x' takes f64"));
  flags_.in[0] = Input("x", {6});
  EXPECT_THAT(Load(), IsRefused("x.npy has rank 1, but 'x' has the dimensions [I,K]"));
  flags_.in[0] = "x=" + (folder_ / "absent.npy");
  EXPECT_THAT(Load(), IsError(StatusCode::kNotFound, "absent.npy"));
}

TEST_F(FileArguments, SaysWhatIsWrongWithAFlag) {
  const auto with = [&](std::vector<std::string> ArgumentFlags::* flag,
                        std::vector<std::string> uses) {
    ArgumentFlags flags = flags_;
    flags.*flag = std::move(uses);
    return LoadArguments(program_, flags);
  };
  EXPECT_THAT(with(&ArgumentFlags::set, {"3"}), IsRefused("--set 3: begin with"));
  EXPECT_THAT(with(&ArgumentFlags::set, {"m=3"}), IsRefused("no parameter 'm'; it has n, x, w, y"));
  EXPECT_THAT(with(&ArgumentFlags::set, {"n=128"}), IsRefused("not a value of type i8"));
  EXPECT_THAT(with(&ArgumentFlags::set, {"n=1.5"}), IsRefused("not a value of type i8"));
  EXPECT_THAT(with(&ArgumentFlags::set, {"n=1", "n=2"}), IsRefused("given twice"));
  EXPECT_THAT(with(&ArgumentFlags::set, {"x=1"}), IsRefused("'x' is an array"));
  EXPECT_THAT(with(&ArgumentFlags::out, {"x=x.npy"}), IsRefused("never writes it"));
  EXPECT_THAT(with(&ArgumentFlags::axes, {"x=K,K"}), IsRefused("give I,K in any order"));
  EXPECT_THAT(with(&ArgumentFlags::start, {"x=1"}), IsRefused("an integer for each of I,K"));
  EXPECT_THAT(with(&ArgumentFlags::start, {"y=1,1"}), IsRefused("needs a --shape too"));
  EXPECT_THAT(with(&ArgumentFlags::shape, {"x=3,2"}), IsRefused("does not have the --shape"));
  EXPECT_THAT(with(&ArgumentFlags::shape, {"y=-1,2"}), IsRefused("no array can have the shape"));
}

TEST_F(FileArguments, StartsAFieldAsTheOneThatItIsSwappedWith) {
  flags_.swap = {"x=y"};
  flags_.start = {"x=-1,0"};
  flags_.out = {"x=x.npy"};
  flags_.axes = {"y=K,I"};
  EXPECT_THAT(Unwrap(Load()).View(3).axes,
              ElementsAre(FieldsAre("K", 0, 3, 2), FieldsAre("I", -1, 2, 1)));
  flags_.in.push_back(Input("y", {3, 2}));
  EXPECT_THAT(Load(), IsRefused("cannot swap 'x' and 'y': they hold [-1, 1) and [0, 2) along I"));
}

TEST_F(FileArguments, SharesTheFirstValuesOfAJobsSwappedFieldsUnlessBothAreSaved) {
  flags_.swap = {"x=y"};
  flags_.out = {"x=x.npy"};
  flags_.axes = {"y=K,I"};
  Invocation shared = Unwrap(LoadArguments(program_, flags_, Place::kDaemon));
  EXPECT_EQ(shared.View(3).data, shared.View(1).data);
  EXPECT_THAT(shared.View(3).axes, ElementsAre(FieldsAre("K", 0, 3, 1), FieldsAre("I", 0, 2, 3)));

  program_ = Unwrap(ir::Parse(R"(
    horizontal I;  vertical K;
    stencil add(n: i8, x: f64[I, K], w: f64[K], y: f64[I, K]) { y = y + f64(n) * x * w; })"));
  flags_.out.emplace_back("y=y.npy");
  Invocation apart = Unwrap(LoadArguments(program_, flags_, Place::kDaemon));
  EXPECT_NE(apart.View(3).data, apart.View(1).data);
}

TEST_F(FileArguments, SaysWhatIsWrongWithTheSteps) {
  flags_.swap = {"x=w"};
  EXPECT_THAT(Load(), IsRefused("--swap x=w: give two fields of the same type and dimensions"));
  flags_.swap = {"x=y", "y=x"};
  EXPECT_THAT(Load(), IsRefused("swapped already"));
  flags_.swap = {"x=y"};
  EXPECT_THAT(Load(), IsRefused("'y' holds an old state: save 'x' instead"));
  flags_.series = {"x"};
  EXPECT_THAT(Load(), IsRefused("'x' has dimensions: use --snapshots"));
  flags_ = {.steps = 5, .snapshots = {"y=y.npy"}, .snapshots_every = 6};
  EXPECT_THAT(Load(), IsRefused("nothing would be recorded every 6 steps in a run of 5"));
}

TEST(OutputFiles, ChangesNothingUnlessAllCanBeWritten) {
  const TemporaryFolder folder;
  const std::string old = folder.Write("old", "before");
  EXPECT_THAT(WriteWhole({{old, "after"}, {folder / "new", "x"}, {folder / "absent/file", "x"}}),
              IsError(StatusCode::kNotFound, "absent/file"));
  EXPECT_THAT(WriteWhole({{old, "after"}, {folder.path(), "x"}}),
              IsError(StatusCode::kFailedPrecondition, "Is a directory"));
  EXPECT_THAT(WriteWhole({{old, "after"}, {folder / "./old", "x"}}), IsRefused("two outputs"));
  EXPECT_EQ(Unwrap(ReadFile(old)), "before");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(OutputFiles, WritesThroughALinkAndKeepsTheMode) {
  const TemporaryFolder folder;
  const std::string file = folder.Write("file", "before");
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink(file, folder / "link");
  ASSERT_OK(WriteWhole({{folder / "link", "head, ", "body"}}));
  EXPECT_EQ(Unwrap(ReadFile(file)), "head, body");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace stencild::cli
