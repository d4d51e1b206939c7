find_package(PkgConfig REQUIRED)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp)

stencild_library(confinement
  SOURCES worker/confinement.cc
  PUBLIC stencild::base
  PRIVATE PkgConfig::libseccomp ${CMAKE_DL_LIBS})

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(wire_sources ${generated}/server/jobs/wire.pb.cc ${generated}/server/jobs/wire.pb.h)
add_custom_command(
  OUTPUT ${wire_sources}
  COMMAND protobuf::protoc --cpp_out=lite:${generated} -I ${PROJECT_SOURCE_DIR}
          -I ${PROJECT_SOURCE_DIR}/proto -I ${Protobuf_INCLUDE_DIR} server/jobs/wire.proto
  DEPENDS wire.proto)

stencild_library(jobs
  SOURCES ${wire_sources} buffers/buffer_view.cc buffers/buffers.cc buffers/inventory.cc
          devices/devices.cc devices/job_worker.cc devices/sycl_discovery.cc devices/worker_pool.cc
          job_host.cc job_queue.cc job_registry.cc job_run.cc prepared_job.cc worker/memory.cc
          worker/serve.cc worker/stepper.cc worker/storage.cc
  PUBLIC stencild::tunings stencild::access
  PRIVATE stencild::confinement stencild::ir stencild::compile_task stencild::runtime)
target_include_directories(stencild_jobs SYSTEM PUBLIC ${generated})
