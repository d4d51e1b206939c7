// Knows what each name stands for at the parser's place in the text.

#ifndef STENCILD_IR_TEXT_SCOPES_H_
#define STENCILD_IR_TEXT_SCOPES_H_

#include <bitset>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/text/lexer.h"
#include "ir/text/literals.h"

namespace stencild::ir {

// Errors are located in the text.
class Scopes {
 public:
  using ParameterSet = std::bitset<kMaxParameters>;

  // A name stands for a value, or for the local field with the index `local`.
  struct Meaning {
    Expression value;
    int local = kNone;
  };

  Scopes(const Tokens& tokens, const Signature& signature)
      : tokens_(tokens), signature_(signature) {}

  absl::Status Open();
  // Opens the body of a function, which sees none of its caller's names, and may hide a parameter.
  absl::Status OpenFunction();
  void Close();

  // Defines `name` until the end of the scope. Outside all scopes, it is a constant.
  absl::Status Define(const Token& name, const Meaning& meaning);
  // Returns nothing for a name that has not been defined, such as that of a parameter.
  absl::StatusOr<std::optional<Meaning>> Find(const Token& name);

  // A `let` names an expression, not a copy of its value. Using it after one of its fields was
  // assigned would read the new contents, which would surprise the author, so Find() refuses that.
  // These three tell it which fields each definition reads, and which are assigned.
  void NoteRead(ParameterId field) { reads_.set(field); }
  void NoteWrite(ParameterId field) { writes_.push_back(field); }
  // The fields that have been read since this was last cleared.
  ParameterSet& reads() { return reads_; }

 private:
  struct Binding {
    Meaning meaning;
    // The number of calls that were open at the definition.
    int calls = 0;
    // The fields that the value reads, and the number of assignments before the definition.
    ParameterSet reads;
    size_t writes_before = 0;
  };
  struct Scope {
    std::vector<absl::string_view> names;
    int calls = 0;
  };

  int OpenCalls() const { return scopes_.empty() ? 0 : scopes_.back().calls; }

  const Tokens& tokens_;
  const Signature& signature_;
  absl::flat_hash_map<absl::string_view, Meaning> constants_;
  // The bindings of each name, outermost first.
  absl::flat_hash_map<absl::string_view, std::vector<Binding>> bindings_;
  std::vector<Scope> scopes_;
  ParameterSet reads_;
  // The target of each assignment so far.
  std::vector<ParameterId> writes_;
};

}  // namespace stencild::ir

#endif  // STENCILD_IR_TEXT_SCOPES_H_
