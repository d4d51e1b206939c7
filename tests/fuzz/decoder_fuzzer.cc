#include <google/protobuf/stubs/logging.h>

#include <cstddef>
#include <cstdint>

#include "ir/proto.h"
#include "tests/fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Protobuf logs every name that is not UTF-8.
  const google::protobuf::LogSilencer silencer;
  stencild::v1::Program message;
  if (message.ParseFromArray(data, static_cast<int>(size))) {
    stencild::fuzz::CheckProperties(stencild::ir::FromProto(message));
  }
  return 0;
}
