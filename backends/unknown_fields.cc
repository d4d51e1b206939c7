#include "backends/unknown_fields.h"

#include <string>

namespace stencild::backends {

// The messages are protobuf's lite kind, which has no reflection, and in protobuf 3.21 a proto3
// message has no unknown_fields() either. But a message writes its known fields first, and then the
// unknown ones in the order in which it read them. So this puts an unknown marker field in front of
// the bytes, parses them, and writes them again:
//
//   marker, known, unknown   becomes   known, marker, unknown
//
// The marker ends up last only if the variant has no unknown field.
bool HasUnknownFields(const v1::Variant& variant) {
  const std::string bytes = variant.SerializeAsString();
  // The markers are field 19,000, which no .proto file may declare, with the values 1 and 2. One
  // marker would not be enough, since the variant's unknown field could be equal to it.
  for (const char* marker : {"\xC0\xA3\x09\x01", "\xC0\xA3\x09\x02"}) {
    v1::Variant probe;
    // Parsing fails only for a string that is not UTF-8, and no parsed variant has one.
    if (probe.ParseFromString(marker + bytes) && probe.SerializeAsString() != bytes + marker) {
      return true;
    }
  }
  return false;
}

}  // namespace stencild::backends
