#ifndef STENCILD_COMPILER_GRAPH_INTERNER_H_
#define STENCILD_COMPILER_GRAPH_INTERNER_H_

#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "google/protobuf/repeated_ptr_field.h"

namespace stencild::compiler {

// Appends messages to a table, unless it has already appended an equal one.
template <typename Message>
class Interner {
 public:
  explicit Interner(google::protobuf::RepeatedPtrField<Message>* table) : table_(table) {}

  // Returns the message's index in the table.
  int Add(Message message) {
    const auto [entry, added] = ids_.try_emplace(message.SerializeAsString(), table_->size());
    if (added) table_->Add(std::move(message));
    return entry->second;
  }

 private:
  google::protobuf::RepeatedPtrField<Message>* table_;
  absl::flat_hash_map<std::string, int> ids_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_INTERNER_H_
