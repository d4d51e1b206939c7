# stencild_generate(OUT_VAR NAME [GRPC]) compiles stencild/v1/NAME.proto and lists the sources.
function(stencild_generate out_var name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/stencild/v1/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
  if("GRPC" IN_LIST ARGN)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND flags --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
                      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc ${flags} -I ${CMAKE_CURRENT_SOURCE_DIR} -I ${Protobuf_INCLUDE_DIR}
            stencild/v1/${name}.proto
    DEPENDS stencild/v1/${name}.proto)
  set(${out_var} ${outputs} PARENT_SCOPE)
endfunction()

stencild_generate(ir_sources ir)
stencild_generate(artifact_sources artifact)
stencild_library(proto
  SOURCES ${ir_sources} ${artifact_sources} conversions.cc
  PUBLIC stencild::base protobuf::libprotobuf)
target_include_directories(stencild_proto SYSTEM PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)

# For the server and the client alone: nothing else sees gRPC.
find_package(gRPC CONFIG REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
stencild_generate(cache_file_sources cache_file)
stencild_generate(service_sources service GRPC)
stencild_generate(jobs_sources jobs GRPC)
stencild_library(service
  SOURCES ${cache_file_sources} ${service_sources} ${jobs_sources} address.cc chunk.cc dial.cc pem.cc
  PUBLIC stencild::proto gRPC::grpc++
  PRIVATE OpenSSL::Crypto PkgConfig::libdeflate)
