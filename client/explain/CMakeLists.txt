find_package(nlohmann_json CONFIG REQUIRED)

stencild_library(explain
  SOURCES explanation.cc graph.cc json.cc kernel_summary.cc known_ranges.cc request.cc text.cc
          traffic.cc wording.cc
  PUBLIC stencild::client
  PRIVATE absl::str_format nlohmann_json::nlohmann_json)
