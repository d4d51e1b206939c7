// Shows people what a compilation has made after each of its stages.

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
  // Those that the compilation went through, in order.
  std::vector<std::string> stages;
  // Holds an error until the wanted stage has been printed.
  absl::StatusOr<std::string> text;
};

// A handle, to be passed by value. It never changes what is compiled. Not thread-safe.
class Trace {
 public:
  // Notes nothing.
  Trace() = default;
  explicit Trace(Listing& listing) : listing_(&listing) {}

  bool is_on() const { return listing_ != nullptr; }
  // If so, nobody wants the artifact, and a slow last step may be left out.
  bool has_what_it_wants() const {
    return is_on() && std::ranges::count(listing_->stages, listing_->wanted) != 0;
  }

  // Calls `print` only if `stage` is the wanted one. A stage that is noted again, as for each of
  // several modules, adds to its text.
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
