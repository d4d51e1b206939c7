find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

stencild_library(base
  SOURCES os/file.cc os/fork_safe_mutex.cc os/libraries.cc os/mounts.cc sha256.cc text.cc tuning.cc
          values/access_error.cc values/arithmetic.cc values/layout.cc values/operator.cc
          values/period.cc values/scalar.cc values/signature.cc values/step_values.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::span absl::status
         absl::statusor absl::str_format absl::strings absl::synchronization Threads::Threads
  PRIVATE absl::cleanup absl::cord OpenSSL::Crypto ${CMAKE_DL_LIBS}
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(stencild_base PUBLIC STENCILD_VERSION="${PROJECT_VERSION}")
