stencild_library(connection
  SOURCES channel.cc connection.cc locations.cc user_daemon.cc
  PUBLIC stencild::base absl::time
  PRIVATE stencild::rpc ${CMAKE_DL_LIBS})

stencild_library(elements SOURCES elements.cc PUBLIC stencild::base)

# Both explanations and profiles relate kernels to source lines.
stencild_library(kernel_summary
  SOURCES explain/kernel_summary.cc explain/known_ranges.cc explain/wording.cc
  PUBLIC stencild::ir)

find_package(nlohmann_json CONFIG REQUIRED)
stencild_library(profile
  SOURCES profile/bandwidth.cc profile/nvtx.cc profile/profile.cc profile/report.cc
  PUBLIC stencild::ir stencild::runtime
  PRIVATE stencild::kernel_summary $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

stencild_library(client
  SOURCES buffer.cc job.cc job_messages.cc jobs.cc replay/repeatable_call.cc replay/replay.cc
          replay/saved_array.cc stencil.cc stencil_state.cc tuning/job_trials.cc
          tuning/output_copies.cc tuning/search.cc tuning/tune.cc tuning/tuning_client.cc variant.cc
  PUBLIC stencild::connection stencild::ir stencild::runtime stencild::reference
  PRIVATE stencild::elements stencild::profile stencild::rpc absl::random_random)

add_subdirectory(c)
add_subdirectory(explain)
add_subdirectory(cli)
