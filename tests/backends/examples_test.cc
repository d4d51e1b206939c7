// The programs in examples/ do what their comments say.

#include <cmath>

#include "base/os/file.h"
#include "examples/triangle_mesh.h"
#include "stencild/ir/parser.h"
#include "tests/backends/every_backend.h"

namespace stencild {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

class Example : public EveryBackend {
 protected:
  static absl::Status RunFile(const std::string& name, absl::Span<const Argument> arguments) {
    const ir::Program program = Unwrap(ir::Parse(Unwrap(ReadFile(STENCILD_EXAMPLES "/" + name))));
    return RunProgram(program, {.backend = GetParam(), .check_reads = true}, arguments);
  }
};
INSTANTIATE_FOR_EVERY_BACKEND(Example);

TEST_P(Example, HorizontalDiffusionSpreadsASpikeAndConservesIt) {
  Doubles f(81);
  f[40] = 1;
  Doubles out(81);
  const absl::InlinedVector<Axis, 4> axes = {Span(0, 9), Span(0, 9), Span(0, 1)};
  ASSERT_OK(RunFile("horizontal_diffusion.stencil", {View(f, axes), 0.01, View(out, axes)}));
  Doubles expected(81);
  expected[40] = 0.8;
  for (const int side : {-9, 9, -1, 1}) {
    expected[40 + side] = 0.08;
    expected[40 + 2 * side] = -0.01;
  }
  for (const int corner : {-10, -8, 8, 10}) expected[40 + corner] = -0.02;
  EXPECT_THAT(out, Pointwise(DoubleNear(1e-15), expected));
}

TEST_P(Example, TheMeshGradientOfAPlaneIsExactAwayFromTheBoundary) {
  examples::TriangleMesh mesh = examples::MakeTriangleMesh(4);
  Doubles p;
  for (const auto& [x, y] : mesh.centres) p.push_back(3 * x - 2 * y);
  Doubles dx(p.size());
  Doubles dy(p.size());
  const Axis cells = Span(0, mesh.cells());
  ASSERT_OK(RunFile(
      "mesh_gradient.stencil",
      {View(p, {cells, Span(0, 1)}), View(mesh.normal_x, {cells, Span(0, 3)}),
       View(mesh.normal_y, {cells, Span(0, 3)}), View(mesh.cell_to_edge, {cells, Span(0, 3)}),
       View(mesh.edge_to_cell, {Span(0, mesh.edges()), Span(0, 2)}), View(dx, {cells, Span(0, 1)}),
       View(dy, {cells, Span(0, 1)})}));
  for (const int interior : {10, 11, 12, 13, 18, 21}) {
    EXPECT_NEAR(dx[interior], 3, 1e-13);
    EXPECT_NEAR(dy[interior], -2, 1e-13);
  }
}

TEST_P(Example, TheTridiagonalSolverInvertsItsMatrix) {
  Doubles a = {0, -1, -1, -1};
  Doubles b = {2, 2, 2, 2};
  Doubles c = {-1, -1, -1, 0};
  Doubles d = {4, -8, 12, -11};
  Doubles x(4);
  double largest = 0;
  const absl::InlinedVector<Axis, 4> axes = {Span(0, 1), Span(0, 4)};
  ASSERT_OK(
      RunFile("tridiagonal.stencil", {View(a, axes), View(b, axes), View(c, axes), View(d, axes),
                                      View(x, axes), DenseArray(&largest, {})}));
  EXPECT_THAT(x, Pointwise(DoubleNear(1e-14), Doubles{1, -2, 3, -4}));
  EXPECT_NEAR(largest, 4, 1e-14);
}

}  // namespace
}  // namespace stencild
