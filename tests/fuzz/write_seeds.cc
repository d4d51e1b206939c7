// Writes random programs for the fuzzers to start from: as text into the first folder, and as
// messages into the second.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "ir/proto.h"
#include "stencild/ir/printer.h"
#include "tests/backends/random/program_generator.h"

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  for (int seed = 0; seed < 100; ++seed) {
    stencild::random::Dice dice(seed);
    const stencild::ir::Program program = stencild::random::RandomProgram(dice);
    stencild::v1::Program message = stencild::ir::ToProto(program);
    // Any change to the number of nodes would be refused for not matching these.
    message.clear_locations();
    std::ofstream(std::filesystem::path(argv[1]) / std::to_string(seed))
        << stencild::ir::Print(program);
    std::ofstream(std::filesystem::path(argv[2]) / std::to_string(seed))
        << message.SerializeAsString();
  }
  return EXIT_SUCCESS;
}
