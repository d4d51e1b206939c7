find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# What needs neither gRPC nor the compiler.
stencild_library(server
  SOURCES compile_queue.cc gate.cc log.cc peers.cc spawn.cc unix_listener.cc worker.cc
          worker_loop.cc worker_protocol.cc
  PUBLIC stencild::base stencild::cache
  PRIVATE spdlog::spdlog)

stencild_library(order
  SOURCES order.cc
  PUBLIC stencild::server stencild::service
  PRIVATE stencild::backends)

add_subdirectory(jobs)

stencild_executable(stencild
  SOURCES affinity.cc daemon.cc main.cc service.cc jobs/service.cc
  LINK stencild::jobs stencild::order stencild::backends gRPC::grpc++_reflection CLI11::CLI11)
