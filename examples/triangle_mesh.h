#ifndef STENCILD_EXAMPLES_TRIANGLE_MESH_H_
#define STENCILD_EXAMPLES_TRIANGLE_MESH_H_

#include <array>
#include <cstdint>
#include <numbers>
#include <vector>

namespace stencild::examples {

// A rhombus of equilateral triangles with sides of length one.
struct TriangleMesh {
  static constexpr double kCellArea = std::numbers::sqrt3 / 4;

  // Of each cell.
  std::vector<std::array<double, 2>> centres;
  // Three for each cell: its edges, and their outward normals times length over area.
  std::vector<int32_t> cell_to_edge;
  std::vector<double> normal_x;
  std::vector<double> normal_y;
  // Two for each edge: its cells. On the boundary the second is -1.
  std::vector<int32_t> edge_to_cell;
  // Three for each cell: the one beyond each of its edges, or -1.
  std::vector<int32_t> cell_to_cell;

  int64_t cells() const { return std::ssize(centres); }
  int64_t edges() const { return std::ssize(edge_to_cell) / 2; }
};

// A mesh of 2 * side * side cells.
TriangleMesh MakeTriangleMesh(int side);

}  // namespace stencild::examples

#endif  // STENCILD_EXAMPLES_TRIANGLE_MESH_H_
