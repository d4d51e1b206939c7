# The messages are protobuf's lite kind. The full kind registers itself with the library, which aborts
# a process that has two copies of the client, such as the Python package and libstencild.so.
#
# stencild_generate(OUT_VAR NAME [GRPC]) compiles stencild/v1/NAME.proto and lists the sources.
function(stencild_generate out_var name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/stencild/v1/${name})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=lite:${CMAKE_CURRENT_BINARY_DIR})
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
stencild_generate(cache_file_sources cache_file)
stencild_generate(service_sources service GRPC)
stencild_generate(jobs_sources jobs GRPC)
stencild_library(service
  SOURCES ${cache_file_sources} ${service_sources} ${jobs_sources}
  PUBLIC stencild::proto gRPC::grpc++)

# gRPC's reflection reads that registry, so the daemon also gets the full kind, in another namespace.
if(STENCILD_DAEMON)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/reflected)
  set(names artifact cache_file ir jobs service)
  list(TRANSFORM names REPLACE ".+" "stencild/v1/\\0.proto" OUTPUT_VARIABLE files)
  list(TRANSFORM names REPLACE ".+" "${folder}/stencild/v1/\\0.pb.cc" OUTPUT_VARIABLE sources)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${sources}
    COMMAND protobuf::protoc --cpp_out=${folder} -I . -I ${Protobuf_INCLUDE_DIR} ${files}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${files})
  add_library(stencild_reflected OBJECT ${sources})
  target_include_directories(stencild_reflected SYSTEM PRIVATE ${folder})
  target_compile_definitions(stencild_reflected PRIVATE v1=v1_reflected)
  # Nothing calls it.
  target_compile_options(stencild_reflected PRIVATE -O0)
  target_link_libraries(stencild_reflected PRIVATE protobuf::libprotobuf)
endif()
