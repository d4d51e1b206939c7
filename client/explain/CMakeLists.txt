find_package(nlohmann_json CONFIG REQUIRED)

stencild_library(explain
  SOURCES explanation.cc graph.cc json.cc request.cc text.cc traffic.cc
  PUBLIC stencild::client stencild::kernel_summary
  PRIVATE absl::str_format nlohmann_json::nlohmann_json)
