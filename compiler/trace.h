// Captures a compilation's intermediate results as text, for `stencilctl explain --after`. A stage
// is a named point at which that can be done, such as "fuse" or "assembly".

#ifndef STENCILD_COMPILER_TRACE_H_
#define STENCILD_COMPILER_TRACE_H_

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild::compiler {

struct Listing {
  // The stage to print.
  std::string wanted;
  // The stages that the compilation went through, in order.
  std::vector<std::string> stages;
  // Holds an error until the wanted stage has been printed.
  absl::StatusOr<std::string> text;
};

// A handle to a Listing, to be passed by value. Tracing never changes what is compiled. It is not
// thread-safe.
class Trace {
 public:
  // Makes a trace that records nothing.
  Trace() = default;
  explicit Trace(Listing& listing) : listing_(&listing) {}

  bool is_on() const { return listing_ != nullptr; }
  // Returns whether the wanted stage has been reached. The artifact is not needed then, so a
  // backend may return without running a slow toolchain.
  bool has_what_it_wants() const {
    return is_on() && std::ranges::count(listing_->stages, listing_->wanted) != 0;
  }

  // Records that the compilation has reached `stage`, and calls `print` only if that is the wanted
  // one. If a stage is noted several times, as it is for each LLVM module, the texts are joined.
  void Note(absl::string_view stage, absl::FunctionRef<absl::StatusOr<std::string>()> print) const {
    if (!is_on()) return;
    const bool is_new = std::ranges::count(listing_->stages, stage) == 0;
    if (is_new) listing_->stages.emplace_back(stage);
    if (stage != listing_->wanted || (!is_new && !listing_->text.ok())) return;
    absl::StatusOr<std::string> text = print();
    if (text.ok() && !is_new) text->insert(0, *listing_->text);
    listing_->text = std::move(text);
  }

 private:
  Listing* listing_ = nullptr;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_TRACE_H_
