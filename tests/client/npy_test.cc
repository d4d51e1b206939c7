#include "client/cli/files/npy.h"

#include "tests/status_matchers.h"

namespace stencild::cli {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string File(const std::string& header, const std::string& data = "", char version = 1) {
  const std::string length = static_cast<char>(header.size()) + (version == 1 ? "\0"s : "\0\0\0"s);
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string Header(const std::string& dtype, const std::string& shape) {
  return "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
}

auto IsRefused(const char* text) { return IsError(absl::StatusCode::kInvalidArgument, text); }

TEST(Npy, WritesTheHeaderThatNumPyDoes) {
  EXPECT_EQ(NpyHeader(Unwrap(NpyArray::Zeros(ScalarType::kF64, {3}))),
            "\x93NUMPY\x01\x00\x76\x00{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }"s +
                std::string(60, ' ') + "\n");
}

TEST(Npy, ReadsWhatItWritesForEveryTypeAndShape) {
  for (const char* name :
       {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"}) {
    for (const std::vector<int64_t>& shape : {std::vector<int64_t>{}, {1}, {2, 0}, {2, 3, 4}}) {
      NpyArray array = Unwrap(NpyArray::Zeros(*ScalarTypeNamed(name), shape));
      array.fortran_order = shape.size() == 3;
      EXPECT_THAT(Unwrap(ParseNpy(NpyHeader(array) + array.bytes)),
                  ::testing::FieldsAre(array.type, shape, array.fortran_order, array.bytes));
    }
  }
}

TEST(Npy, GivesStridesForEitherOrder) {
  NpyArray array = {.shape = {2, 3, 4}};
  EXPECT_THAT(array.Strides(), ElementsAre(12, 4, 1));
  array.fortran_order = true;
  EXPECT_THAT(array.Strides(), ElementsAre(1, 2, 6));
}

TEST(Npy, TellsWhetherAViewIsInCOrder) {
  NpyArray array = Unwrap(NpyArray::Zeros(ScalarType::kF32, {2, 1, 3}));
  EXPECT_TRUE(IsInCOrder(array.View()));
  array.fortran_order = true;
  EXPECT_FALSE(IsInCOrder(array.View()));
  array.shape = {1, 6};
  EXPECT_TRUE(IsInCOrder(array.View()));
}

TEST(Npy, ReadsEitherByteOrder) {
  EXPECT_EQ(Unwrap(ParseNpy(File(Header(">i4", "(2,)"), "abcdefgh"))).bytes, "dcbahgfe");
  EXPECT_EQ(Unwrap(ParseNpy(File(Header("<i4", "(2,)"), "abcdefgh"))).bytes, "abcdefgh");
}

TEST(Npy, ReadsTheHeadersOfOtherWriters) {
  const std::string header = R"({"shape":(1L, 2L),"fortran_order":True,"descr":"|b1"})";
  for (const char version : {1, 2, 3}) {
    EXPECT_THAT(Unwrap(ParseNpy(File(header, "\0\7"s, version))),
                ::testing::FieldsAre(ScalarType::kBool, ElementsAre(1, 2), true, "\0\1"s));
  }
}

TEST(Npy, RefusesAFileThatIsCutAnywhere) {
  const std::string file = File(Header("<f8", "(1,)"), "12345678");
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT(ParseNpy(file.substr(0, size)), IsRefused("")) << size;
  }
}

TEST(Npy, SaysWhatIsWrongWithAFile) {
  EXPECT_THAT(ParseNpy("1,2,3\n"), IsRefused("not a .npy file"));
  EXPECT_THAT(ParseNpy("PK\3\4"), IsRefused(".npz"));
  EXPECT_THAT(ParseNpy(File("{}", "", 9)), IsRefused("version, 9"));
  EXPECT_THAT(ParseNpy(File("{}")), IsRefused("header lacks"));
  EXPECT_THAT(ParseNpy(File("{'descr': [('x', '<f8')]}")), IsRefused("records"));
  EXPECT_THAT(ParseNpy(File(Header("<c16", "()"))), IsRefused("dtype is '<c16'"));
  EXPECT_THAT(ParseNpy(File(Header("<f8", "(x,)"))), IsRefused("not a tuple of integers"));
  EXPECT_THAT(ParseNpy(File(Header("<f8", "(-1,)"))), IsRefused("no array can have"));
  EXPECT_THAT(ParseNpy(File(Header("<f8", "(4294967296, 4294967296)"))), IsRefused("no array"));
  EXPECT_THAT(ParseNpy(File(Header("<f8", "(2,)"), "12345678")), IsRefused("takes 16"));
}

}  // namespace
}  // namespace stencild::cli
