find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus 3 CONFIG REQUIRED)

# What needs neither gRPC nor the compiler.
stencild_library(server
  SOURCES compile/compile_queue.cc compile/decoding_budget.cc drain_gate.cc log.cc process/spawn.cc
          process/worker.cc process/worker_loop.cc process/worker_protocol.cc rpc/unix_listener.cc
  PUBLIC stencild::base stencild::cache
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)

stencild_library(compile_task
  SOURCES compile/compile_task.cc compile/differences.cc compile/miss_explainer.cc
  PUBLIC stencild::server stencild::rpc
  PRIVATE stencild::backends)

stencild_library(access
  SOURCES access/access_file.cc access/grants.cc access/guard.cc access/peers.cc access/principal.cc
  PUBLIC stencild::server stencild::rpc)

stencild_library(tiers
  SOURCES tiers/upstream.cc tiers/upstreams.cc
  PUBLIC stencild::server stencild::rpc)

stencild_library(tunings
  SOURCES tuning/records.cc tuning/tunings.cc
  PUBLIC stencild::server stencild::rpc)

add_subdirectory(jobs)

stencild_executable(stencild
  SOURCES access/peer_names.cc daemon.cc flags.cc jobs/service.cc main.cc metrics.cc
          process/affinity.cc rpc/cache_calls.cc rpc/endpoint.cc rpc/library_logs.cc rpc/reports.cc
          rpc/service.cc settings.cc
  LINK stencild::access stencild::backends stencild::jobs stencild::compile_task stencild::tiers
       stencild_reflected gRPC::grpc++_reflection CLI11::CLI11
       prometheus-cpp::pull tomlplusplus::tomlplusplus
       $<TARGET_NAME_IF_EXISTS:absl::log_initialize> $<TARGET_NAME_IF_EXISTS:absl::log_sink_registry>)
# gRPC must call the function in access/peer_names.cc.
target_link_options(stencild PRIVATE LINKER:--export-dynamic-symbol=getpeername)
