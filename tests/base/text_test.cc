#include "base/text.h"

#include "gtest/gtest.h"

namespace stencild {
namespace {

TEST(Text, LeavesOrdinaryTextAlone) {
  EXPECT_EQ(Printable("θ ≈ 300 \"K\" a\\b"), "θ ≈ 300 \"K\" a\\b");
}

TEST(Text, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("a\n\x1b[31m\r\x7f\u009b\u2028"), R"(a\n\033[31m\r\177\302\233\342\200\250)");
  EXPECT_EQ(PrintableLines("a\n\tb\r"), "a\n\tb\\r");
  EXPECT_EQ(Printable(std::string("a\0b", 3)), R"(a\000b)");
}

TEST(Text, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(Printable("l\xe1pl\x9b"), "l\uFFFDpl\uFFFD");
  EXPECT_FALSE(IsUtf8("\xc3"));
}

}  // namespace
}  // namespace stencild
