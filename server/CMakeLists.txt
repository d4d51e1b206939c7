find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus 3 CONFIG REQUIRED)

# What needs neither gRPC nor the compiler.
stencild_library(server
  SOURCES compile_queue.cc decoding_budget.cc gate.cc log.cc spawn.cc unix_listener.cc worker.cc
          worker_loop.cc worker_protocol.cc
  PUBLIC stencild::base stencild::cache
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

stencild_library(order
  SOURCES order.cc
  PUBLIC stencild::server stencild::service
  PRIVATE stencild::backends)

stencild_library(access
  SOURCES access/access_file.cc access/grants.cc access/guard.cc access/peers.cc access/principal.cc
  PUBLIC stencild::server stencild::service)

stencild_library(tiers
  SOURCES tiers/upstream.cc tiers/upstreams.cc
  PUBLIC stencild::server stencild::service)

add_subdirectory(jobs)

stencild_executable(stencild
  SOURCES affinity.cc cache_calls.cc daemon.cc endpoint.cc flags.cc main.cc metrics.cc reports.cc
          service.cc settings.cc jobs/service.cc
  LINK stencild::access stencild::backends stencild::jobs stencild::order stencild::tiers
       stencild_reflected gRPC::grpc++_reflection CLI11::CLI11
       prometheus-cpp::pull tomlplusplus::tomlplusplus)
