#include "examples/triangle_mesh.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <utility>

namespace stencild::examples {
namespace {

constexpr double kHeight = std::numbers::sqrt3 / 2;

// A vertex, by its column and row.
using Vertex = std::pair<int, int>;

std::array<double, 2> Position(Vertex vertex) {
  return {vertex.first + vertex.second / 2.0, vertex.second * kHeight};
}

}  // namespace

TriangleMesh MakeTriangleMesh(int side) {
  TriangleMesh mesh;
  std::map<std::pair<Vertex, Vertex>, int32_t> edge_ids;
  // Adds a cell, whose corners must be in anticlockwise order.
  const auto add_cell = [&](const std::array<Vertex, 3>& corners) {
    const auto cell = static_cast<int32_t>(mesh.cells());
    std::array<double, 2>& centre = mesh.centres.emplace_back();
    for (int i = 0; i < 3; ++i) {
      const Vertex from = corners[i];
      const Vertex to = corners[(i + 1) % 3];
      const auto [edge, is_new] = edge_ids.try_emplace(std::minmax(from, to), mesh.edges());
      if (is_new) mesh.edge_to_cell.insert(mesh.edge_to_cell.end(), {-1, -1});
      mesh.edge_to_cell[2 * edge->second + (is_new ? 0 : 1)] = cell;
      mesh.cell_to_edge.push_back(edge->second);
      mesh.normal_x.push_back((Position(to)[1] - Position(from)[1]) / TriangleMesh::kCellArea);
      mesh.normal_y.push_back((Position(from)[0] - Position(to)[0]) / TriangleMesh::kCellArea);
      for (const int axis : {0, 1}) centre[axis] += Position(from)[axis] / 3;
    }
  };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      add_cell({{{x, y}, {x + 1, y}, {x, y + 1}}});
      add_cell({{{x + 1, y}, {x + 1, y + 1}, {x, y + 1}}});
    }
  }
  for (size_t slot = 0; slot < mesh.cell_to_edge.size(); ++slot) {
    const int32_t* sides = &mesh.edge_to_cell[2 * mesh.cell_to_edge[slot]];
    mesh.cell_to_cell.push_back(sides[0] == slot / 3 ? sides[1] : sides[0]);
  }
  return mesh;
}

}  // namespace stencild::examples
