find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

stencild_library(base
  SOURCES values/access_error.cc values/arithmetic.cc os/file.cc os/fork_safe_mutex.cc values/layout.cc os/mounts.cc values/operator.cc
          values/scalar.cc sha256.cc values/signature.cc text.cc
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::span absl::status
         absl::statusor absl::str_format absl::strings absl::synchronization
  PRIVATE absl::cord OpenSSL::Crypto $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_compile_definitions(stencild_base PUBLIC STENCILD_VERSION="${PROJECT_VERSION}")
