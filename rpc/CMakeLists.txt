find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

stencild_library(rpc
  SOURCES address.cc chunk.cc dial.cc pem.cc
  PUBLIC stencild::service absl::random_random
  PRIVATE OpenSSL::Crypto PkgConfig::libdeflate)
