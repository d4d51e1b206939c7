#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/explain/forms.h"
#include "client/explain/wording.h"

namespace stencild::explain {
namespace {

using absl::StrAppend;
using absl::StrCat;

constexpr absl::string_view kField = "shape=box, style=rounded";
constexpr absl::string_view kKernel = R"(shape=box, style=filled, fillcolor="#cfe2f3")";
constexpr absl::string_view kTileTemporary = R"(shape=box, style="rounded,dashed")";
constexpr absl::string_view kFullTemporary =
    R"(shape=box, style="rounded,filled", fillcolor="#f9cb9c")";

std::string Label(const Names& lines) {
  const auto escape = [](std::string* out, const std::string& line) {
    *out += absl::StrReplaceAll(line, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
  };
  return StrCat("label=\"", absl::StrJoin(lines, "\\n", escape), "\"");
}

// Writes the DOT graph of an explanation. A field gets a new node each time it is written, so that
// the graph has no cycle. A dotted edge leads to that node from the field's previous one, whose
// values may remain at other points.
class Graph {
 public:
  explicit Graph(const Explanation& explanation) : explanation_(explanation) {
    for (const Temporary& temporary : explanation.temporaries) {
      temporaries_[temporary.name] = &temporary;
    }
  }

  std::string Write() && {
    for (int i = 0; i < explanation_.groups.size(); ++i) WriteColumnGroup(i);
    // Inputs that are read by the same kernels share one node, because a program of a real model
    // has dozens of inputs.
    std::map<std::vector<int>, Names> inputs;
    for (const auto& [name, readers] : input_readers_) inputs[readers].push_back(name);
    for (const auto& [readers, names] : inputs) {
      const std::string node = AddNode(names, kField, outside_);
      for (const int reader : readers) StrAppend(&edges_, "  ", node, " -> kernel", reader, ";\n");
    }
    return StrCat("digraph {\n  ", Label({explanation_.program}),
                  ";\n  labelloc=t;\n  newrank=true;\n",
                  "  fontname=Helvetica;\n  node [fontname=Helvetica, fontsize=11];\n", clusters_,
                  outside_, edges_, "}\n");
  }

 private:
  std::string AddNode(const Names& lines, absl::string_view look, std::string& section) {
    std::string node = StrCat("data", data_nodes_++);
    StrAppend(&section, "  ", node, " [", Label(lines), ", ", look, "];\n");
    return node;
  }

  void WriteColumnGroup(int id) {
    const ColumnGroup& group = explanation_.groups[id];
    StrAppend(&clusters_, "  subgraph cluster", id, " {\n  ", Label({StrCat("pass ", id)}),
              ";\n  labeljust=l;\n  color=gray;\n");
    for (int i = group.first_kernel; i < group.end_kernel; ++i) WriteKernel(i);
    clusters_ += "  }\n";
  }

  void WriteKernel(int id) {
    const Kernel& kernel = explanation_.kernels[id];
    if (std::exchange(statement_, kernel.statement) != kernel.statement) visible_ = latest_;
    Names lines = Work(kernel);
    lines.insert(lines.begin(), StrCat("kernel ", id, ": ", absl::StrJoin(kernel.loops, ", ")));
    StrAppend(&clusters_, "  kernel", id, " [", Label(lines), ", ", kKernel, "];\n");
    for (const std::string& name : kernel.reads) {
      if (const auto found = visible_.find(name); found != visible_.end()) {
        StrAppend(&edges_, "  ", found->second, " -> kernel", id, ";\n");
      } else {
        input_readers_[name].push_back(id);
      }
    }
    for (const std::string& name : kernel.writes) {
      const std::string node = AddOutput(name);
      StrAppend(&edges_, "  kernel", id, " -> ", node, ";\n");
      if (const std::string older = std::exchange(latest_[name], node); !older.empty()) {
        StrAppend(&edges_, "  ", older, " -> ", node, " [style=dotted];\n");
      }
      if (temporaries_.contains(name)) visible_[name] = node;
    }
  }

  std::string AddOutput(const std::string& name) {
    const auto found = temporaries_.find(name);
    if (found == temporaries_.end()) return AddNode({name}, kField, outside_);
    const Temporary& temporary = *found->second;
    const Names lines = {StrCat(name, ": ", TypeOf(temporary)), ShortLocation(temporary.location)};
    return temporary.in_tile ? AddNode(lines, kTileTemporary, clusters_)
                             : AddNode(lines, kFullTemporary, outside_);
  }

  const Explanation& explanation_;
  std::map<std::string, const Temporary*> temporaries_;
  // `latest_` has the newest node of each buffer that has been written. `visible_` has the nodes
  // that the kernels of the current statement read.
  std::map<std::string, std::string> latest_;
  std::map<std::string, std::string> visible_;
  int statement_ = kNone;
  // For each parameter, the kernels that read its initial contents.
  std::map<std::string, std::vector<int>> input_readers_;
  int data_nodes_ = 0;
  // The sections of the DOT text.
  std::string clusters_;
  std::string outside_;
  std::string edges_;
};

}  // namespace

std::string ToDot(const Explanation& explanation) { return Graph(explanation).Write(); }

}  // namespace stencild::explain
