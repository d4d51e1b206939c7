find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

# What needs neither gRPC nor the compiler.
stencild_library(server
  SOURCES compile_queue.cc gate.cc log.cc worker.cc worker_loop.cc worker_protocol.cc
  PUBLIC stencild::base stencild::cache
  PRIVATE spdlog::spdlog)

stencild_executable(stencild
  SOURCES daemon.cc main.cc service.cc
  LINK stencild::server stencild::backends stencild::service gRPC::grpc++_reflection CLI11::CLI11)
