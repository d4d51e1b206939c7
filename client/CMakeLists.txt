stencild_library(connection
  SOURCES channel.cc connection.cc locations.cc user_daemon.cc
  PUBLIC stencild::base absl::time
  PRIVATE stencild::rpc ${CMAKE_DL_LIBS})

stencild_library(elements SOURCES elements.cc PUBLIC stencild::base)

stencild_library(client
  SOURCES buffer.cc job.cc job_messages.cc jobs.cc stencil.cc variant.cc
  PUBLIC stencild::connection stencild::ir stencild::runtime stencild::reference
  PRIVATE stencild::elements stencild::rpc absl::random_random)

add_subdirectory(c)
add_subdirectory(explain)
add_subdirectory(cli)
