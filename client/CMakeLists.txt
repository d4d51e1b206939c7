stencild_library(connection
  SOURCES channel.cc connection.cc locations.cc user_daemon.cc
  PUBLIC stencild::base absl::time
  PRIVATE stencild::service absl::random_random ${CMAKE_DL_LIBS})

stencild_library(client
  SOURCES stencil.cc variant.cc
  PUBLIC stencild::connection stencild::ir stencild::runtime stencild::reference)

add_subdirectory(cli)
