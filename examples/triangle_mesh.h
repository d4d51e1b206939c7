// A small triangular mesh with its neighbour tables, for the demos.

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

  // The coordinates of each cell's centre.
  std::vector<std::array<double, 2>> centres;
  // These have three entries for each cell, one for each of its edges. They hold the edge's index,
  // and its outward normal times its length divided by the cell's area.
  std::vector<int32_t> cell_to_edge;
  std::vector<double> normal_x;
  std::vector<double> normal_y;
  // The two cells of each edge. For an edge on the boundary, the second is -1.
  std::vector<int32_t> edge_to_cell;
  // The three neighbours of each cell, in the order of its edges. A missing neighbour is -1.
  std::vector<int32_t> cell_to_cell;

  int64_t cells() const { return std::ssize(centres); }
  int64_t edges() const { return std::ssize(edge_to_cell) / 2; }
};

// Returns a mesh of 2 * side * side cells.
TriangleMesh MakeTriangleMesh(int side);

}  // namespace stencild::examples

#endif  // STENCILD_EXAMPLES_TRIANGLE_MESH_H_
