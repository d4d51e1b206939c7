#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/os/file.h"
#include "base/status.h"
#include "client/cli/files/file_arguments.h"
#include "client/cli/files/results.h"
#include "stencild/ir/parser.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Not;

auto IsRefused(const char* text) { return IsError(absl::StatusCode::kInvalidArgument, text); }

template <typename T>
std::vector<T> Values(const NpyArray& array) {
  std::vector<T> values(array.bytes.size() / sizeof(T));
  std::memcpy(values.data(), array.bytes.data(), array.bytes.size());
  return values;
}

// The files are written in CDL, and made and shown by netCDF-C's own tools.
class Netcdf : public ::testing::Test {
 protected:
  void Make(const std::string& cdl, const std::string& format = "nc4") {
    const std::string source = folder_.Write("in.cdl", "netcdf in {" + cdl + "}");
    ASSERT_EQ(std::system(absl::StrCat(NCGEN " -k ", format, " -o ", file_, " ", source).c_str()),
              0);
  }
  std::string Show(const std::string& file) {
    EXPECT_EQ(std::system(absl::StrCat(NCDUMP " ", file, " >", folder_ / "out.cdl").c_str()), 0);
    return absl::StrReplaceAll(Unwrap(ReadFile(folder_ / "out.cdl")), {{"\n ", ""}, {"\t", ""}});
  }

  // Reads the only parameter of a program from the file.
  absl::StatusOr<NpyArray> Read(const std::string& parameter, const std::string& variable = "") {
    program_ = Unwrap(ir::Parse(kDimensions + "stencil f(" + parameter + ") {}"));
    flags_.in = {program_.signature.parameters[0].name + "=" + file_ + variable};
    ASSIGN_OR_RETURN(const Invocation invocation, LoadArguments(program_, flags_));
    return invocation.arguments[0].array;
  }
  std::vector<double> Field(const std::string& variable = "") {
    return Values<double>(Unwrap(Read("x: f64[Cell, K]", variable)));
  }
  absl::StatusOr<NpyArray> ReadTable(const std::string& variable = "") {
    return Read("E2C: i32[Edge, E2C] -> Cell skip -1", variable);
  }
  std::vector<int32_t> Table(const std::string& variable = "") {
    return Values<int32_t>(Unwrap(ReadTable(variable)));
  }

  // Saves an `x` of 2 cells and 3 levels that holds 10, 20 and so on, and a NaN last.
  absl::Status Save() {
    program_ = Unwrap(ir::Parse(kDimensions + R"(
      stencil f(x: f64[Cell, K], flag: bool[K], n: i64[]) { x = 1.0; flag = true; n = 1; })"));
    flags_.shape = {"x=2,3", "flag=2"};
    flags_.out.push_back("flag=" + (folder_ / "flag.nc"));
    absl::StatusOr<Invocation> invocation = LoadArguments(program_, flags_);
    flags_.out.pop_back();
    RETURN_IF_ERROR(invocation.status());
    const std::vector<double> x = {10, 20, 30, 40, 50, NAN};
    std::memcpy(invocation->arguments[0].array.bytes.data(), x.data(), sizeof(double) * x.size());
    const absl::Status foreseen = CheckResultFiles(*invocation);
    EXPECT_EQ(SaveResults(*invocation), foreseen);
    return foreseen;
  }

  static inline const std::string kDimensions = "horizontal Cell, Edge; vertical K; local E2C(2);";
  TemporaryFolder folder_;
  std::string file_ = folder_ / "in.nc";
  ir::Program program_;
  ArgumentFlags flags_;
};

constexpr const char* kTransposed = R"(
  dimensions: time = UNLIMITED; k = 3; cell = 2;
  variables: float x(time, k, cell); x:units = "K"; int other(cell); :title = "start";
  data: x = 1, 4, 2, 5, 3, 6; other = 7, 8;)";

TEST_F(Netcdf, MatchesDimensionsByNameInEveryFormat) {
  for (const char* format : {"nc3", "nc6", "nc5", "nc4", "nc7"}) {
    Make(kTransposed, format);
    EXPECT_THAT(Field(), ElementsAre(1, 2, 3, 4, 5, 6)) << format;
  }
}

TEST_F(Netcdf, RefusesAFileThatLacksItsLastByte) {
  for (const char* format : {"nc3", "nc6", "nc5", "nc4"}) {
    Make(kTransposed, format);
    fs::resize_file(file_, fs::file_size(file_) - 1);
    EXPECT_THAT(Read("x: f64[Cell, K]"), IsRefused("cut short")) << format;
  }
}

TEST_F(Netcdf, GuessesNoDimensionButTakesItsName) {
  Make(
      "dimensions: height = 2; ncells = 2; variables: double x(height, ncells); data: x = 1, 3, 2, "
      "4;");
  EXPECT_THAT(Read("x: f64[Cell, K]"),
              IsRefused("variable 'x': cannot tell which of its dimensions"));
  flags_.dim = {"Cell=cells,ncells"};
  EXPECT_THAT(Read("x: f64[Cell, K]"), IsRefused("add --dim K=height"));
  flags_.dim.emplace_back("K=height");
  EXPECT_THAT(Field(), ElementsAre(1, 2, 3, 4));
  flags_ = {.axes = {"x=K,Cell"}};
  EXPECT_THAT(Field(), ElementsAre(1, 3, 2, 4));
}

TEST_F(Netcdf, RefusesSeveralTimes) {
  Make("dimensions: time = 2; K = 1; variables: double x(time, K); data: x = 1, 2;");
  EXPECT_THAT(Read("x: f64[K]"), IsRefused("it has 2 entries along 'time'"));
  EXPECT_THAT(Read("x: f64[E2C, K]"), IsRefused("is E2C of 'x'"));
}

TEST_F(Netcdf, UnpacksAndTurnsMissingValuesIntoNan) {
  Make(R"(dimensions: Cell = 1; K = 3;
    variables:
      short x(Cell, K); x:scale_factor = 0.5; x:add_offset = 100.; x:_FillValue = -1s;
      byte wide(Cell, K); wide:_Unsigned = "true"; wide:_FillValue = -1b;
      float old(Cell, K); old:missing_value = 1e20;
      double unwritten(Cell, K);
    data: x = -4, -1, 3; wide = -128, -1, 1; old = 1, 1e20, 2; unwritten = 1, _, 2;)",
       "nc3");
  EXPECT_THAT(Field(), ElementsAre(98, IsNan(), 101.5));
  EXPECT_THAT(Field(":wide"), ElementsAre(128, IsNan(), 1));
  EXPECT_THAT(Field(":old"), ElementsAre(1, IsNan(), 2));
  EXPECT_THAT(Field(":unwritten"), ElementsAre(1, IsNan(), 2));
  EXPECT_THAT(Read("x: i32[Cell, K]"), IsRefused("has missing values, marked -1"));
}

TEST_F(Netcdf, KeepsIntegersExactlyOrRefusesThem) {
  Make(R"(dimensions: K = 1; variables: int64 x(K); double half(K); double huge(K); char text(K);
          data: x = 9007199254740993; half = 0.5; huge = 1e300; text = "a";)");
  EXPECT_THAT(Values<int64_t>(Unwrap(Read("x: i64[K]"))), ElementsAre(9007199254740993));
  EXPECT_THAT(Read("x: i32[K]"), IsRefused("it holds 9007199254740993, but 'x' takes i32"));
  EXPECT_THAT(Read("half: i32[K]"), IsRefused("it holds 0.5"));
  EXPECT_THAT(Read("huge: f32[K]"), IsRefused("takes f32"));
  EXPECT_THAT(Read("text: i8[K]"), IsRefused("variable 'text': it holds text"));
}

TEST_F(Netcdf, FindsAVariableInAGroupOrSaysWhatThereIs) {
  Make(
      "dimensions: Cell = 1; K = 1; variables: int t(Cell, K); group: g { variables: int t(K, "
      "Cell); data: t = 5; }");
  EXPECT_THAT(Field(":g/t"), ElementsAre(5));
  EXPECT_THAT(Read("x: f64[Cell, K]"), AllOf(IsRefused("no variable 'x'"), IsRefused("it has t")));
}

TEST_F(Netcdf, TakesEveryPathForALocalFile) {
  Make(kTransposed);
  for (const char* name : {"no suffix", "12:00#mode=zarr.nc"}) {
    fs::rename(file_, folder_ / name);
    file_ = folder_ / name;
    EXPECT_THAT(Field(":x"), ElementsAre(1, 2, 3, 4, 5, 6)) << name;
  }
  file_ = "file://" + file_;
  EXPECT_THAT(Read("x: f64[Cell, K]"), IsRefused("is a URL"));
  file_ = folder_.Write("page.nc", "<html>The download has failed.</html>");
  EXPECT_THAT(Read("x: f64[Cell, K]"), IsRefused("page.nc is not a NetCDF file"));
}

TEST_F(Netcdf, ReadsATableOfIcon) {
  Make(R"(dimensions: nc = 2; edge = 3; nv = 3; cell = 2;
          variables: int adjacent_cell_of_edge(nc, edge); int edge_of_cell(nv, cell);
          data: adjacent_cell_of_edge = 1, 2, 1,  2, 0, -1; edge_of_cell = 1, 1, 2, 2, 3, 3;)");
  EXPECT_THAT(Table(), ElementsAre(0, 1, 1, -1, 0, -1));
  EXPECT_THAT(Values<int64_t>(Unwrap(Read("cells: i64[Edge, E2C] -> Cell skip 99"))),
              ElementsAre(0, 1, 1, 99, 0, 99));
  EXPECT_THAT(Read("E2C: i32[Edge, E2C] -> Cell"), IsRefused("add 'skip -1'"));
  EXPECT_THAT(Read("E2C: i32[Edge, E2C] -> Cell skip 0"), IsRefused("would skip"));
  EXPECT_THAT(ReadTable(":edge_of_cell"), IsRefused("cannot tell which of its dimensions"));
}

TEST_F(Netcdf, ReadsATableOfUgrid) {
  const auto make = [&](const std::string& attributes, const std::string& entries) {
    Make(R"(dimensions: a = 2; b = 2;
            variables: int mesh; mesh:cf_role = "mesh_topology"; mesh:edge_face_connectivity = "t";
            int t(a, b);)" +
         attributes + "data: t = " + entries + ";");
  };
  make("t:_FillValue = -999;", "0, 1, 2, _");
  EXPECT_THAT(Table(), ElementsAre(0, 1, 2, -1));
  make(R"(t:start_index = 1; t:_FillValue = 0; mesh:edge_dimension = "b";)", "1, 3, 2, 0");
  EXPECT_THAT(Table(), ElementsAre(0, 1, 2, -1));
  make("t:start_index = 1;", "0, 1, 2, 3");
  EXPECT_THAT(ReadTable(), IsRefused("variable 't': it holds 0, which is below its start_index"));
  make(R"(int second; second:cf_role = "mesh_topology"; second:edge_face_connectivity = "u";)",
       "0");
  EXPECT_THAT(ReadTable(), IsRefused("each of t, u could be E2C"));
}

TEST_F(Netcdf, ReadsATableOfUgridThatHasNoMeshAndNoFillValue) {
  Make(R"(dimensions: n_edge = 1; Two = 2;
          variables: int64 t(n_edge, Two); t:cf_role = "edge_face_connectivity";
          data: t = 0, -9223372036854775807;)");
  EXPECT_THAT(Table(), ElementsAre(0, -1));
}

TEST_F(Netcdf, AsksWhereAnUnknownTableStarts) {
  Make(R"(dimensions: nEdges = 1; TWO = 2; Edge = 1; E2C = 2; three = 3;
          variables: double t(nEdges, TWO); int own(E2C, Edge); int wide(Edge, three);
          data: t = 2, 0; own = 2, 0; wide = 1, 1, 1;)");
  EXPECT_THAT(Table(":own"), ElementsAre(2, 0));
  EXPECT_THAT(ReadTable(":t"), IsRefused("may count from 0 or from 1"));
  EXPECT_THAT(ReadTable(":wide"), IsRefused("it has 3 neighbours along 'three', but E2C has 2"));
  flags_.start_index = {"E2C=1"};
  EXPECT_THAT(Table(":t"), ElementsAre(1, -1));
}

TEST_F(Netcdf, LearnsTheNameOfADimensionFromATable) {
  Make(R"(dimensions: nMesh_edge = 1; Two = 2;
          variables: int E2C(nMesh_edge, Two); E2C:start_index = 0; double x(nMesh_edge);
          data: E2C = 0, 1; x = 5;)");
  program_ = Unwrap(ir::Parse(kDimensions + R"(
    stencil f(x: f64[Edge], E2C: i32[Edge, E2C] -> Cell) { x = x + 1.0; })"));
  flags_ = {.in = {"x=" + file_, "E2C=" + file_}, .out = {"x=" + (folder_ / "out.nc")}};
  Invocation invocation = Unwrap(LoadArguments(program_, flags_));
  ASSERT_OK(SaveResults(invocation));
  EXPECT_THAT(Show(folder_ / "out.nc"), AllOf(HasSubstr("x(nMesh_edge)"), HasSubstr("x = 5")));
}

TEST_F(Netcdf, WritesSeveralResultsToOneFileAndAgainWithOtherSteps) {
  flags_ = {.out = {"x=" + file_},
            .dim = {"K=height"},
            .steps = 6,
            .series = {"n=" + (folder_ / "./in.nc")},
            .series_every = 2,
            .snapshots = {"x=" + file_ + ":history"},
            .snapshots_every = 3};
  ASSERT_OK(Save());
  EXPECT_THAT(Show(file_),
              AllOf(HasSubstr("double x(Cell, height)"), HasSubstr("10, 20, 30, 40, 50, NaN"),
                    HasSubstr("history(snapshot, Cell, height)"), HasSubstr("int64 n(step)"),
                    HasSubstr("step = 2, 4, 6 ;"), HasSubstr("snapshot = 3, 6 ;")));
  EXPECT_THAT(Show(folder_ / "flag.nc"), HasSubstr(R"(flag:dtype = "bool")"));
  flags_.steps = 4;
  ASSERT_OK(Save());
  EXPECT_THAT(Show(file_), HasSubstr("step = 2, 4 ;"));
  flags_.snapshots = {"x=" + file_};
  EXPECT_THAT(Save(), IsRefused("two outputs are to be 'x'"));
  flags_.snapshots.clear();
  flags_.series_every = 1;
  EXPECT_THAT(Save(), IsRefused("its 'step' counts other steps"));
}

TEST_F(Netcdf, KeepsWhatAFileHolds) {
  for (const char* format : {"nc3", "nc4"}) {
    Make(absl::StrReplaceAll(kTransposed, {{"float x(time, k, cell);",
                                            "double x(time, k, cell); x:_FillValue = -9.;"}}),
         format);
    flags_ = {.out = {"x=" + file_}, .dim = {"Cell=cell"}, .snapshots = {"x=" + file_ + ":added"}};
    ASSERT_OK(Save());
    EXPECT_THAT(Show(file_),
                AllOf(HasSubstr("10, 40, 20, 50, 30, _ ;"), HasSubstr(R"(x:units = "K")"),
                      HasSubstr("other = 7, 8"), HasSubstr(R"(:title = "start")"),
                      HasSubstr("added(snapshot, cell, K)")));
  }
}

TEST_F(Netcdf, ChangesNothingThatDoesNotFitUnlessToldToOverwrite) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"K = 3; variables: float x(Cell, K);", "variable 'x': it holds f32, and not f64"},
      {"K = 3; variables: double x(Cell, K); x:scale_factor = 2.;", "it is packed"},
      {"K = 4; variables: double x(Cell, K);", "it has 4 entries along 'K', and not 3"},
      {"K = 3; variables: double x(Cell, K);", "a classic file cannot hold the i64 of 'n'"}};
  flags_.out = {"x=" + file_, "n=" + file_};
  for (const auto& [cdl, cause] : cases) {
    Make("dimensions: Cell = 2; " + cdl, "nc3");
    const std::string before = Unwrap(ReadFile(file_));
    EXPECT_THAT(Save(), AllOf(IsRefused(cause), IsRefused("--overwrite")));
    EXPECT_EQ(Unwrap(ReadFile(file_)), before);
    EXPECT_FALSE(fs::exists(folder_ / "flag.nc"));
  }
  folder_.Write("in.nc", "notes that happen to have this name");
  EXPECT_THAT(Save(), IsRefused("is not a NetCDF file"));
  Make(kTransposed);
  flags_.overwrite = true;
  ASSERT_OK(Save());
  EXPECT_THAT(Show(file_), AllOf(HasSubstr("double x(Cell, K)"), Not(HasSubstr("other"))));
}

TEST_F(Netcdf, LeavesAFileAsItWasWhenThereIsNoRoom) {
  Make(kTransposed);
  const std::string before = Unwrap(ReadFile(file_));
  program_ = Unwrap(ir::Parse("vertical K; stencil f(y: f64[K]) { y = 1.0; }"));
  Invocation invocation =
      Unwrap(LoadArguments(program_, {.out = {"y=" + file_}, .shape = {"y=100000"}}));
  const auto save_with_little_room = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit = {100'000, 100'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::cerr << SaveResults(invocation);
    std::exit(1);
  };
  EXPECT_EXIT(save_with_little_room(), ::testing::ExitedWithCode(1), "in.nc.*File too large");
  EXPECT_EQ(Unwrap(ReadFile(file_)), before);
  // Beside it lies only its CDL.
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2);
}

TEST_F(Netcdf, TakesTheDefaultFillForMissingExceptInBytes) {
  Make(R"(dimensions: Cell = 1; K = 2;
    variables:
      short x(Cell, K); x:scale_factor = 0.5;
      float unfilled(Cell, K); unfilled:_NoFill = "true";
      ubyte small(Cell, K);
    data: x = 4, -32767; unfilled = 1, 9.9692099683868690e+36; small = 1, 255;)");
  EXPECT_THAT(Field(), ElementsAre(2, IsNan()));
  EXPECT_THAT(Field(":unfilled"), ElementsAre(1, IsNan()));
  EXPECT_THAT(Field(":small"), ElementsAre(1, 255));
}

TEST_F(Netcdf, ReadsEveryNumberOfItsOwnResultsAsData) {
  Make(R"(dimensions: K = 1; variables: ushort x(K); x:_NoFill = "true"; :source = "stencilctl";
          data: x = 65535;)");
  EXPECT_THAT(Values<uint16_t>(Unwrap(Read("x: u16[K]"))), ElementsAre(65535));
}

TEST_F(Netcdf, DoubtsATableWithoutAZeroWhoseSiblingCountsFromOne) {
  Make(R"(dimensions: n_edge = 1; Two = 2;
          variables: int t(n_edge, Two); t:cf_role = "edge_face_connectivity";
                     int zero(n_edge, Two); zero:cf_role = "edge_edge_connectivity";
                     int nodes(n_edge, Two); nodes:start_index = 1;
          data: t = 1, 2; zero = 0, 2; nodes = 1, 2;)");
  EXPECT_THAT(ReadTable(), IsRefused("holds no 0, and 'nodes' in the same file counts from 1"));
  EXPECT_THAT(Table(":zero"), ElementsAre(0, 2));
  flags_.start_index = {"E2C=1"};
  EXPECT_THAT(Table(), ElementsAre(0, 1));
}

TEST_F(Netcdf, LeavesAFileUntouchedWhoseStorageWouldChangeTheValues) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(x:_Endianness = "big";)", "it is big-endian"},
      {"x:_QuantizeBitGroomNumberOfSignificantDigits = 1;", "it is quantized"}};
  for (const auto& [attribute, cause] : cases) {
    Make(absl::StrCat("dimensions: Cell = 2; K = 3; variables: double x(Cell, K);", attribute));
    const std::string before = Unwrap(ReadFile(file_));
    flags_.out = {"x=" + file_};
    EXPECT_THAT(Save(), IsRefused(cause));
    EXPECT_TRUE(Unwrap(ReadFile(file_)) == before);
  }
}

TEST_F(Netcdf, FindsALossyFilterByReadingBack) {
  // HDF5's filter 6 is its scale-offset filter, which here keeps one decimal.
  Make(R"(dimensions: K = 3; variables: double y(K); y:_Filter = "6,0,1"; y:_ChunkSizes = 3;)");
  const std::string before = Unwrap(ReadFile(file_));
  program_ = Unwrap(ir::Parse("vertical K; stencil f(y: f64[K]) { y = 1.0; }"));
  Invocation invocation =
      Unwrap(LoadArguments(program_, {.out = {"y=" + file_}, .shape = {"y=3"}}));
  Scalar(1.2345).Store(invocation.arguments[0].array.bytes.data());
  EXPECT_THAT(SaveResults(invocation), IsRefused("stored in a way that changes its values"));
  EXPECT_TRUE(Unwrap(ReadFile(file_)) == before);
}

}  // namespace
}  // namespace stencild::cli
