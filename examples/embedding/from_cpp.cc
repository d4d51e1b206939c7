// Uses stencild from C++: runs one step of the heat equation on a field with one hot point. Run it
// in this folder, where it finds diffuse.stencil.

#include <array>
#include <fstream>
#include <iostream>
#include <sstream>

#include <stencild/client/stencil.h>
#include <stencild/ir/parser.h>

namespace {

absl::StatusOr<double> Spread() {
  std::ostringstream text;
  text << std::ifstream("diffuse.stencil").rdbuf();
  const auto program = stencild::ir::Parse(text.str(), "diffuse.stencil");
  if (!program.ok()) return program.status();
  const auto connection = stencild::Connection::Open();
  if (!connection.ok()) return connection.status();
  const auto diffuse = stencild::Stencil::Compile(*connection, *program);
  if (!diffuse.ok()) return diffuse.status();

  std::array<double, 9> now = {0, 0, 0, 0, 8, 0, 0, 0, 0};
  std::array<double, 9> next = {};
  const auto view = [](double* data) {
    return stencild::DenseArray(data, {{.size = 3}, {.size = 3}});
  };
  absl::Status status = (*diffuse)->Run({view(now.data()), 0.125, view(next.data())});
  if (!status.ok()) return status;
  return next[4];
}

}  // namespace

int main() {
  const absl::StatusOr<double> centre = Spread();
  if (!centre.ok()) {
    std::cerr << centre.status() << '\n';
    return 1;
  }
  std::cout << "the centre has cooled from 8 to " << *centre << '\n';
}
