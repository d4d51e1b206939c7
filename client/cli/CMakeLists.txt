find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

stencild_library(file_arguments
  SOURCES argument_flags.cc file_arguments.cc npy.cc output_files.cc
  PUBLIC stencild::ir
  PRIVATE absl::random_random)

stencild_executable(stencilctl
  SOURCES commands.cc main.cc
  LINK stencild::client stencild::file_arguments CLI11::CLI11 nlohmann_json::nlohmann_json)
