#include "client/explain/wording.h"

#include <iterator>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace stencild::explain {
namespace {

using absl::StrCat;

std::string BaseName(const std::string& file) { return file.substr(file.rfind('/') + 1); }

// Joins names as in "a, b and c".
//
// Requires: there is at least one name.
std::string Enumerate(const std::set<std::string>& names) {
  const auto last = std::prev(names.end());
  return StrCat(absl::StrJoin(names.begin(), last, ", "), names.size() > 1 ? " and " : "", *last);
}

}  // namespace

std::string Counted(size_t count, absl::string_view one, absl::string_view several) {
  return StrCat(count, " ", count == 1 ? one : several);
}

Names Work(const Kernel& kernel) {
  const Fused& fused = kernel.fused;
  Names parts;
  for (const auto& [dimension, backward] : fused.scans) {
    parts.push_back(StrCat(backward ? "a backward" : "a forward", " scan along ", dimension));
  }
  if (kernel.reduces) parts.emplace_back("a reduction over the domain");
  if (fused.operations > 0) {
    parts.push_back(Counted(fused.operations, "operation", "operations"));
    if (fused.repeated > 0) parts.back() += StrCat(" (", fused.repeated, " recomputed)");
  }
  if (!fused.shifts.empty()) parts.push_back("shifts along " + Enumerate(fused.shifts));
  if (!fused.gathers.empty()) {
    parts.push_back("gathers through " + Enumerate(fused.gathers));
  }
  if (parts.empty()) parts.emplace_back(kernel.reads.empty() ? "a fill" : "a copy");
  return parts;
}

Names SourceLines(const Fused& fused) {
  Names runs;
  for (const auto& [file, lines] : fused.lines) {
    for (const int line : lines) {
      if (!lines.contains(line - 1)) {
        runs.push_back(StrCat(line == *lines.begin() ? BaseName(file) + ":" : "", line));
      } else if (!lines.contains(line + 1)) {
        absl::StrAppend(&runs.back(), "-", line);
      }
    }
  }
  return runs;
}

std::string TypeOf(const Temporary& temporary) {
  return StrCat(temporary.type, "[", absl::StrJoin(temporary.dimensions, ", "), "]");
}

std::string ShortLocation(const SourceLocation& location) {
  if (location.line == 0) return "an unknown line";
  return StrCat(BaseName(location.file), ":", location.line, ":", location.column);
}

}  // namespace stencild::explain
