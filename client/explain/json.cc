#include "nlohmann/json.hpp"

#include <numeric>

#include "absl/strings/ascii.h"
#include "client/explain/forms.h"

namespace stencild::explain {
namespace {

using Json = nlohmann::ordered_json;

Json Describe(const Traffic& traffic) {
  Json json = {{"per_point", Json::array()}};
  for (const auto& [dimensions, bytes] : traffic.per_point) {
    json["per_point"].push_back({{"dimensions", dimensions}, {"bytes", bytes}});
  }
  if (traffic.total) json["total_bytes"] = *traffic.total;
  return json;
}

Json Describe(const Kernel& kernel) {
  const Fused& fused = kernel.fused;
  Json json = {{"symbol", kernel.symbol},
               {"loops", kernel.loops},
               {"reads", kernel.reads},
               {"writes", kernel.writes},
               {"operations", fused.operations},
               {"recomputed", fused.repeated},
               {"reduces", kernel.reduces},
               {"scans", Json::array()},
               {"shifts", fused.shifts},
               {"gathers", fused.gathers},
               {"lines", fused.lines}};
  for (const auto& [dimension, backward] : fused.scans) {
    json["scans"].push_back({{"dimension", dimension}, {"backward", backward}});
  }
  if (kernel.usage) {
    json["registers"] = kernel.usage->registers();
    json["spill_bytes"] = kernel.usage->spill_bytes();
  }
  return json;
}

Json Describe(const ColumnGroup& group) {
  std::vector<int> kernels(group.end_kernel - group.first_kernel);
  std::iota(kernels.begin(), kernels.end(), group.first_kernel);
  return {{"kernels", kernels},
          {"tiled", group.tiled},
          {"needs", group.dependencies},
          {"moved", Describe(group.moved)}};
}

Json Describe(const Temporary& temporary) {
  Json json = {{"name", temporary.name},
               {"type", temporary.type},
               {"dimensions", temporary.dimensions},
               {"reason", absl::AsciiStrToLower(v1::Plan::Buffer::Reason_Name(temporary.reason))},
               {"in_tile", temporary.in_tile},
               {"writers", temporary.writers},
               {"readers", temporary.readers}};
  if (const auto& [file, line, column] = temporary.location; line != 0) {
    json.update({{"file", file}, {"line", line}, {"column", column}});
  }
  return json;
}

template <typename T>
Json DescribeEach(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(Describe(item));
  return list;
}

}  // namespace

std::string ToJson(const Explanation& explanation) {
  const Json json = {{"program", explanation.program},
                     {"backend", explanation.backend},
                     {"target", explanation.target},
                     {"contiguous", explanation.contiguous},
                     {"kernels", DescribeEach(explanation.kernels)},
                     {"passes", DescribeEach(explanation.groups)},
                     {"temporaries", DescribeEach(explanation.temporaries)},
                     {"sizes", explanation.sizes},
                     {"moved", Describe(explanation.moved)},
                     {"minimum", Describe(explanation.minimum)}};
  // A file name may be invalid UTF-8, so invalid bytes are replaced and do not throw.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace stencild::explain
