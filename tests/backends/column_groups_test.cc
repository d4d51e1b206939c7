// Tiles, branches and blocks of levels change no bit. These programs are costlier, and their
// domains larger, than the random ones.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "compiler/compile.h"
#include "gmock/gmock.h"
#include "tests/backends/random/dice.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::SizeIs;

constexpr int64_t kSide = 19;
constexpr int64_t kVertices = 401;
constexpr int64_t kLevels = 37;
constexpr int64_t kPlanes = 3;

// The same numbers in either layout.
class Fields {
 public:
  explicit Fields(bool levels_contiguous) : levels_contiguous_(levels_contiguous) {
    random::Dice dice(1);
    const auto fill = [&](auto& values, int64_t count, int low, int high) {
      values.resize(count);
      std::ranges::generate(values, [&] { return dice.Between(low, high - 1); });
    };
    for (auto* plane : {&f_, &g_}) fill(*plane, kSide * kSide * kPlanes, 1, 100);
    for (auto* mesh : {&e_, &u_, &v_}) fill(*mesh, kVertices * kLevels, 1, 100);
    fill(n_, kVertices * kLevels, -1, 2);
    fill(table_, kVertices * 3, -1, kVertices);
  }

  // With `in_place`, `v` is `u`.
  std::vector<Argument> Arguments(bool in_place) {
    return {
        Shaped(f_, {kSide, kSide, kPlanes}),    Shaped(g_, {kSide, kSide, kPlanes}),
        Shaped(e_, {kVertices, kLevels}),       Shaped(n_, {kVertices, kLevels}),
        Shaped(u_, {kVertices, kLevels}),       Shaped(in_place ? u_ : v_, {kVertices, kLevels}),
        Shaped(table_, {kVertices, int64_t{3}})};
  }

  bool operator==(const Fields&) const = default;

 private:
  template <typename T>
  Array Shaped(std::vector<T>& values, std::vector<int64_t> sizes) const {
    if (!levels_contiguous_) std::ranges::reverse(sizes);
    absl::InlinedVector<Axis, 4> axes;
    for (const int64_t size : sizes) axes.push_back(Span(0, size));
    Array array = View(values, axes);
    if (!levels_contiguous_) std::ranges::reverse(array.axes);
    return array;
  }

  bool levels_contiguous_;
  std::vector<double> f_, g_, e_, u_, v_;
  std::vector<int32_t> n_, table_;
};

// What the compiler formed, which each test asserts so that it cannot pass without it.
struct Shape {
  explicit Shape(const compiler::CompiledProgram& program) {
    for (const v1::Plan::ColumnGroup& column_group : program.plan.column_groups())
      column_groups.push_back(column_group.kernels());
    for (const v1::Plan::Statement& statement : program.plan.statements()) {
      for (const v1::Plan::Kernel& kernel : statement.kernels()) {
        int width = 0;
        for (int i = 0; i < kernel.halo_before_size(); ++i)
          width += kernel.halo_before(i) + kernel.halo_after(i);
        halos.push_back(width);
      }
    }
    for (const v1::Plan::Buffer& buffer : program.plan.buffers()) {
      if (buffer.kind() == v1::Plan::Buffer::TEMPORARY)
        ++(buffer.in_tile() ? tile_temporaries : whole_temporaries);
    }
    for (const compiler::Kernel& kernel : program.kernels) {
      for (const compiler::Branch& branch : kernel.branches) branches.emplace_back(kernel, branch);
      displaced_loads +=
          Contents(kernel, {0, static_cast<int>(kernel.instructions.size())}).displaced_loads;
    }
  }

  struct Contents {
    Contents(const compiler::Kernel& kernel, const compiler::Branch& range) {
      for (const compiler::Branch& other : kernel.branches) {
        is_nested |= &other != &range && other.first <= range.first && range.end <= other.end;
      }
      for (compiler::Value value = range.first; value < range.end; ++value) {
        const compiler::Instruction& x = kernel.instructions[value];
        divides_integers |= x.Is(Operator::kDivide) && IsInteger(x.type);
        if (x.kind != compiler::InstructionKind::kLoad || x.operands.size() != 2) continue;
        const compiler::Value level = x.operands[1];
        const DimensionId along = kernel.loops.back();
        if (!OffsetAlong(kernel, level, along) && DisplacedAlong(kernel, level, along))
          ++displaced_loads;
      }
    }

    bool is_nested = false;
    bool divides_integers = false;
    int displaced_loads = 0;
  };

  // The number of kernels in each column group.
  std::vector<int> column_groups;
  // For each kernel, the widths of its halo on all sides together.
  std::vector<int> halos;
  int tile_temporaries = 0;
  int whole_temporaries = 0;
  int displaced_loads = 0;
  std::vector<Contents> branches;
};

// Returns the shape for contiguous levels.
Shape ExpectTheReferencesResults(const std::string& body) {
  const ir::Program program = ParseTest(R"(
    stencil test(f: f64[I, J, K], g: f64[I, J, K], e: f64[Edge, K], n: i32[Vertex, K],
                 u: f64[Vertex, K], v: f64[Vertex, K], V2E: i32[Vertex, V2E] -> Edge skip -1) {)" +
                                        body + "}");
  for (const bool levels_contiguous : {true, false}) {
    for (const bool in_place : {false, true}) {
      Fields expected(levels_contiguous);
      EXPECT_OK(RunProgram(program, {.backend = "reference"}, expected.Arguments(in_place)));
      EXPECT_FALSE(expected == Fields(levels_contiguous));
      for (const int tile : {0, 3}) {
        Fields actual(levels_contiguous);
        EXPECT_OK(RunProgram(program, {.fused_multiply_add = false, .tile = tile},
                             actual.Arguments(in_place)));
        EXPECT_TRUE(actual == expected) << "levels contiguous " << levels_contiguous
                                        << ", in place " << in_place << ", tile " << tile;
      }
    }
  }
  return Shape(Unwrap(compiler::Compile(
      program, {.layout = DefaultLayout(program.signature, Contiguous::kVertical)})));
}

// An expression in `x` that rounds alike everywhere, and is costly enough to store or to skip.
std::string Costly(std::string x) {
  for (int i = 0; i < 4; ++i) x = absl::StrCat("sqrt(", i + 2, " / (", x, " + 1))");
  return x;
}

TEST(ColumnGroups, SolveAcrossStatementsAndUnequalDomains) {
  const Shape shape = ExpectTheReferencesResults(R"(
    v[Vertex = 2:390] = sum_over(e[V2E], V2E) + u;
    let rhs = v * u[K - 1] + v[K + 1];
    let q, w = scan forward K (q = 0.0, w = 0.0) {
      let scale = 1 / (4 + u - q);
      yield scale, (rhs - w) * scale;
    };
    let x = scan backward K (x = 0.0) { yield w - q * x; };
    u[Vertex = 7:400, K = 1:36] = x, v[Vertex = 0:177, K = 2:30] = x[K + 1] - v[K - 1];)");
  EXPECT_THAT(shape.column_groups, ElementsAre(6));
  EXPECT_EQ(shape.whole_temporaries, 0);
}

TEST(ColumnGroups, ShiftLevelsInPlace) {
  const Shape shape =
      ExpectTheReferencesResults("u[K = 1:] = u[K - 1] + v, v[K = :36] = v[K + 1]; v = v * u;");
  EXPECT_THAT(shape.column_groups, ElementsAre(3));
}

TEST(ColumnGroups, ComputeHalosOfHalos) {
  const Shape shape = ExpectTheReferencesResults(
      absl::StrCat("let a = ", Costly("f"), ";", "let b = ", Costly("a[I - 1] + a[J + 2] + a"), ";",
                   "g[I = 2:18, J = 1:16] = b[I + 1] - b[J - 1] * b[I - 1];", "g = g + f;"));
  EXPECT_THAT(shape.column_groups, ElementsAre(4));
  EXPECT_THAT(shape.halos, ElementsAre(6, 3, 0, 0));
}

TEST(ColumnGroups, EndBeforeAHalosInputIsOverwritten) {
  const Shape shape = ExpectTheReferencesResults(absl::StrCat(
      "let a = ", Costly(Costly("f")), "; g[I = 1:18] = a[I - 1] + a[I + 1]; f = g + f;"));
  EXPECT_THAT(shape.column_groups, ElementsAre(1, 2));
  EXPECT_EQ(shape.whole_temporaries, 1);
}

TEST(ColumnGroups, ShareATemporaryWithALaterColumnGroup) {
  const Shape shape = ExpectTheReferencesResults(absl::StrCat(
      "let a = ", Costly("u"), "; let b = ", Costly("a + a[K + 1]"), ";",
      "v[Vertex = 9:400, K = :36] = a * b[Vertex - 9] + b[Vertex + 1], u[K = :9] = b;"));
  EXPECT_THAT(shape.column_groups, ElementsAre(2, 2));
  EXPECT_EQ(shape.whole_temporaries, 2);
}

TEST(ColumnGroups, ShareATemporaryBetweenStrips) {
  const Shape shape = ExpectTheReferencesResults(absl::StrCat(
      "let a = ", Costly("f"), "; let b = ", Costly("u"), ";",
      "g[I = 0:2] = a, g[J = 17:18] = a[J + 1] + a,", "v[K = 0:1] = b, v[K = 35:37] = b[K - 1];"));
  EXPECT_THAT(shape.column_groups, ElementsAre(1, 3, 2));
  EXPECT_THAT(shape.halos, ElementsAre(0, 1, 0, 0, 0, 0));
  EXPECT_EQ(shape.tile_temporaries, 1);
}

TEST(ColumnGroups, ReadAsFarAsAnOffsetFieldLeads) {
  const Shape shape = ExpectTheReferencesResults(R"(
    let mirror = 35 - 2 * i32(index(K));
    let near = sum_over(e[V2E], V2E);
    let both = near[K + mirror] + u[K + (mirror + 1)] + u[K + n][K + 1] + u[K + (n - 1)];
    v[K = 2:35] = where(n < 1, both, u[K + 1000 * (1 - n)]);)");
  EXPECT_EQ(shape.displaced_loads, 7);
}

TEST(Branches, NestAndResume) {
  const Shape shape = ExpectTheReferencesResults(
      absl::StrCat("let a = ", Costly("u"), "; let b = where(v > 90, ", Costly("a + v"), ", a);",
                   "let c = where(u > 80, b, 0);", "u = where(u > 80, ", Costly("c + a"),
                   ", c), v = concat_where(K = 5:11, ", Costly("v"), ", 1);"));
  EXPECT_THAT(shape.branches, SizeIs(4));
  EXPECT_THAT(shape.branches, Contains(Field(&Shape::Contents::is_nested, true)));
}

TEST(Branches, LeaveNoDivisorZero) {
  const Shape shape = ExpectTheReferencesResults(R"(
    let divisor = i64(u) % 7;
    let a = concat_where(K = :2, 1000 // divisor + 999 // divisor, 0);
    v = f64(concat_where(K = :2, a // divisor, a));)");
  EXPECT_THAT(shape.branches, SizeIs(2));
  EXPECT_THAT(shape.branches, Contains(Field(&Shape::Contents::divides_integers, true)));
}

TEST(Branches, SkipOffsetFieldsOutsideTheirRegion) {
  const Shape shape = ExpectTheReferencesResults(R"(
    let near = sum_over(e[V2E], V2E);
    v = concat_where(K = 20:36, near[K + n] - u[K + n], concat_where(Vertex = 100:, near, 0));)");
  EXPECT_THAT(shape.branches, Contains(Field(&Shape::Contents::displaced_loads, 4)));
}

TEST(Branches, ShareADistanceWithALaterBranch) {
  const Shape shape = ExpectTheReferencesResults(R"(
    let m = n * 2;
    v[Vertex = :50, K = :35] =
        concat_where(K = 2:, u[K + n] * v, 0) + concat_where(K = 2:, v[K + n] / u, 1);
    u[Vertex = :50, K = :35] =
        concat_where(K = 2:, u[K + m] * v, 0) + concat_where(K = 2:, v[K + m] / u, 1);)");
  EXPECT_THAT(shape.branches, Contains(Field(&Shape::Contents::displaced_loads, 1)).Times(4));
}

}  // namespace
}  // namespace stencild
