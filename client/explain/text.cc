#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/os/file.h"
#include "base/text.h"
#include "client/explain/forms.h"
#include "client/explain/wording.h"
#include "ir/diagnostic.h"
#include "ir/text/lexer.h"

namespace stencild::explain {
namespace {

using absl::StrAppend;
using absl::StrCat;
using absl::StrJoin;
using Buffer = v1::Plan::Buffer;

constexpr size_t kWidth = 100;
constexpr size_t kLongestQuote = 72;

constexpr absl::string_view kAssumptions = R"(
These are estimates. A pass reads and writes each buffer at most once, however often it is shifted
or gathered, and what covers only a tile stays in the cache. The minimum is one pass without
temporaries. A buffer counts whole, except where constant bounds limit it. Both sides of a condition
on data count. The halos of tiles do not, nor do the reads that a cache makes before it writes.
)";

absl::string_view Why(Buffer::Reason reason) {
  switch (reason) {
    case Buffer::SHARED:
      return "that are costly, and are needed at several levels, by several kernels or by every "
             "column";
    case Buffer::SHIFTED:
      return "that are costly, and are needed in neighbouring columns";
    case Buffer::GATHERED:
      return "that are costly, and are needed in columns that a table, an offset or a slice picks";
    case Buffer::SCAN_INPUT:
      return "that a scan reads, and that are cheaper to compute outside its loop";
    case Buffer::SCAN_RESULT:
      return "that hold the results of scans";
    case Buffer::WHILE_RESULT:
      return "that hold the results of 'while' loops";
    case Buffer::PARTIAL:
      return "that hold a reduction over the domain, with some dimensions still to go";
    case Buffer::REDUCED:
      return "that hold the results of reductions";
    case Buffer::MANY_FIELDS:
      return "that keep one kernel from touching too many fields";
    default:
      return "for which the compiler gives no reason";
  }
}

std::string Amount(int64_t bytes) {
  if (bytes < 1000) return StrCat(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1000;
  absl::string_view prefixes = "kMGTPE";
  while (amount >= 999.95) {
    amount /= 1000;
    prefixes.remove_prefix(1);
  }
  return absl::StrFormat("%.1f %cB", amount, prefixes.front());
}

std::string PointOf(const Names& dimensions) {
  return dimensions.empty() ? "call" : StrCat("[", StrJoin(dimensions, ", "), "]");
}

// Returns the terms of `traffic`. Those with the most dimensions come first, because they are the
// largest.
std::vector<std::pair<Names, int64_t>> Terms(const Traffic& traffic) {
  std::vector<std::pair<Names, int64_t>> terms(traffic.per_point.begin(), traffic.per_point.end());
  std::ranges::sort(terms, {},
                    [](const auto& x) { return std::pair(-std::ssize(x.first), x.first); });
  return terms;
}

std::string KernelNumbers(const std::vector<int>& ids) {
  return StrCat(ids.size() == 1 ? "kernel " : "kernels ", StrJoin(ids, ", "));
}

class Report {
 public:
  explicit Report(const Explanation& explanation) : explanation_(explanation) {}

  std::string Write() && {
    WriteSummary();
    for (int i = 0; i < explanation_.groups.size(); ++i) WriteColumnGroup(i);
    WriteTemporaries();
    if (!explanation_.kernels.empty()) WriteTraffic();
    return std::move(out_);
  }

 private:
  // Writes a labelled list, on as many lines as it needs. An empty list is left out.
  void WriteList(int indent, absl::string_view label, const Names& items) {
    if (items.empty()) return;
    std::string line = absl::StrFormat("%*s%-7s", indent, "", label);
    const size_t margin = line.size();
    for (const std::string& item : items) {
      if (line.size() > margin && line.size() + item.size() + 2 > kWidth) {
        out_ += std::exchange(line, std::string(margin, ' ')) + "\n";
      }
      StrAppend(&line, " ", item, &item == &items.back() ? "" : ",");
    }
    out_ += line + "\n";
  }

  void WriteSummary() {
    const Explanation& all = explanation_;
    StrAppend(&out_, all.program, ", for ", all.backend, " ", all.target);
    if (!all.contiguous.empty()) {
      StrAppend(&out_, ", with fields contiguous along ", StrJoin(all.contiguous, " or "));
    }
    StrAppend(&out_, "\n", Counted(all.kernels.size(), "kernel", "kernels"), " in ",
              Counted(all.groups.size(), "pass", "passes"), " over memory, and ",
              Counted(all.temporaries.size(), "temporary", "temporaries"));
    if (!all.temporaries.empty()) {
      StrAppend(&out_, " (", std::ranges::count(all.temporaries, false, &Temporary::in_tile),
                " of full size)");
    }
    out_ += "\n";
  }

  void WriteColumnGroup(int id) {
    const ColumnGroup& group = explanation_.groups[id];
    StrAppend(&out_, "\nPass ", id);
    if (group.end_kernel - group.first_kernel > 1 && !group.tiled.empty()) {
      StrAppend(&out_, ": its kernels take turns on one tile of ", StrJoin(group.tiled, " and "),
                " at a time");
    }
    out_ += "\n";
    Names dependencies = group.dependencies;
    if (!dependencies.empty()) dependencies.back() += " from other columns";
    WriteList(2, "needs", dependencies);
    Names terms;
    for (const auto& [dimensions, bytes] : Terms(group.moved)) {
      terms.push_back(StrCat(bytes, " B per ", PointOf(dimensions)));
    }
    if (group.moved.total) terms.push_back(Amount(*group.moved.total) + " in all");
    WriteList(2, "moves", terms);
    for (int i = group.first_kernel; i < group.end_kernel; ++i) WriteKernel(i);
  }

  void WriteKernel(int id) {
    const Kernel& kernel = explanation_.kernels[id];
    StrAppend(&out_, "  kernel ", id, kernel.loops.empty() ? "" : ", over ",
              StrJoin(kernel.loops, ", "), "\n");
    WriteList(4, "writes", kernel.writes);
    WriteList(4, "reads", kernel.reads);
    WriteList(4, "does", Work(kernel));
    WriteList(4, "from", SourceLines(kernel.fused));
    if (!kernel.usage) return;
    WriteList(4, "takes",
              {StrCat(kernel.usage->registers(), " registers"),
               StrCat(kernel.usage->spill_bytes(), " bytes spilled")});
  }

  // Lists the temporaries by their reason, and then by their source location. The temporaries of
  // one scan or one function share a location.
  void WriteTemporaries() {
    std::map<Buffer::Reason, std::map<SourceLocation, std::string>> sections;
    for (const Temporary& temporary : explanation_.temporaries) {
      StrAppend(&sections[temporary.reason][temporary.location], "    ", temporary.name, ": ",
                TypeOf(temporary), temporary.in_tile ? " for one tile" : " of full size", ", from ",
                KernelNumbers(temporary.writers), " to ", KernelNumbers(temporary.readers), "\n");
    }
    for (const auto& [reason, by_location] : sections) {
      StrAppend(&out_, "\nTemporaries ", Why(reason), "\n");
      for (const auto& [location, entries] : by_location) {
        const std::string quote = Quote(location);
        StrAppend(&out_, "  ", ShortLocation(location), quote.empty() ? "" : ": ", quote, "\n",
                  entries);
      }
    }
  }

  // Returns the source line at `location`, or an empty string if it cannot be read.
  std::string Quote(const SourceLocation& location) {
    const auto [entry, is_new] = sources_.try_emplace(location.file);
    Names& lines = entry->second;
    if (std::error_code ignored;
        is_new && std::filesystem::is_regular_file(location.file, ignored)) {
      lines = absl::StrSplit(NormalizeText(ReadFile(location.file, ir::kMaxTextBytes).value_or("")),
                             '\n');
    }
    if (location.line < 1 || location.line > lines.size()) return "";
    const auto stripped = [&](int number) {
      return std::string(number < 1 ? "" : absl::StripAsciiWhitespace(lines[number - 1]));
    };
    std::string line = stripped(location.line);
    // A long expression often starts on the line after its name, so that line is quoted too.
    if (const std::string above = stripped(location.line - 1);
        above.ends_with("= (") || above.ends_with('=')) {
      line = StrCat(above, " ", line, line.ends_with(';') ? "" : " ...");
    }
    if (line.size() <= kLongestQuote) return line;
    // Cutting at a space never splits a multi-byte character.
    const size_t space = line.rfind(' ', kLongestQuote);
    return space == std::string::npos ? "" : StrCat(line.substr(0, space), " ...");
  }

  void WriteTraffic() {
    const Explanation& all = explanation_;
    const auto ratio = [](int64_t moved, int64_t minimum) {
      if (minimum == 0) return std::string("-");
      return absl::StrFormat("%.2f", static_cast<double>(moved) / static_cast<double>(minimum));
    };
    std::vector<std::array<std::string, 4>> rows = {{"Bytes", "moved", "minimum", "ratio"}};
    for (const auto& [dimensions, moved] : Terms(all.moved)) {
      const auto found = all.minimum.per_point.find(dimensions);
      const int64_t minimum = found == all.minimum.per_point.end() ? 0 : found->second;
      rows.push_back(
          {"  per " + PointOf(dimensions), StrCat(moved), StrCat(minimum), ratio(moved, minimum)});
    }
    if (all.moved.total && all.minimum.total) {
      rows.push_back({"  for " + StrJoin(all.sizes, ", ", absl::PairFormatter(" = ")),
                      Amount(*all.moved.total), Amount(*all.minimum.total),
                      ratio(*all.moved.total, *all.minimum.total)});
    }
    int width = 0;
    for (const auto& row : rows) width = std::max(width, static_cast<int>(row[0].size()));
    out_ += "\n";
    for (const auto& [what, moved, minimum, times] : rows) {
      absl::StrAppendFormat(&out_, "%-*s %10s %10s %7s\n", width, what, moved, minimum, times);
    }
    StrAppend(&out_, kAssumptions);
  }

  const Explanation& explanation_;
  // The lines of the files that have been read.
  std::map<std::string, Names> sources_;
  std::string out_;
};

}  // namespace

std::string ToText(const Explanation& explanation) { return Report(explanation).Write(); }

}  // namespace stencild::explain
