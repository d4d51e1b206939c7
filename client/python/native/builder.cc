#include "client/python/native/builder.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>
#include <utility>

#include "client/python/native/errors.h"
#include "client/python/native/scalars.h"
#include "stencild/ir/builder.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;
using ir::Builder;
using ir::NodeId;
using Nodes = std::vector<NodeId>;

ScalarType TypeNamed(const char* name) {
  if (const auto type = ScalarTypeNamed(name)) return *type;
  throw nb::key_error(name);
}

Operator OperatorOf(const char* name) {
  if (const auto op = OperatorNamed(name)) return *op;
  throw nb::key_error(name);
}

NodeId Add(Builder& builder, ir::Node node) { return Unwrap(builder.Add(std::move(node))); }

// The method that adds what `make` returns.
template <typename... Attributes>
auto Adds(ir::Node (*make)(Attributes...)) {
  return [make](Builder& self, Attributes... attributes) { return Add(self, make(attributes...)); };
}

void BindSignature(nb::class_<Builder>& builder) {
  builder
      .def("add_dimension",
           [](Builder& self, std::string name, DimensionKind kind, int size) {
             return Unwrap(self.AddDimension({std::move(name), kind, size}));
           })
      .def("add_scalar",
           [](Builder& self, std::string name, const char* type) {
             return Unwrap(
                 self.AddParameter({std::move(name), ParameterKind::kScalar, TypeNamed(type)}));
           })
      .def("add_field",
           [](Builder& self, std::string name, const char* type,
              std::vector<DimensionId> dimensions) {
             return Unwrap(self.AddParameter(
                 {std::move(name), ParameterKind::kField, TypeNamed(type), std::move(dimensions)}));
           })
      .def("add_table", [](Builder& self, std::string name, const char* type,
                           std::vector<DimensionId> dimensions, DimensionId target,
                           std::optional<int64_t> skip_value) {
        return Unwrap(self.AddParameter({std::move(name), ParameterKind::kTable, TypeNamed(type),
                                         std::move(dimensions), target, skip_value}));
      });
}

void BindNodes(nb::class_<Builder>& builder) {
  builder.def("read", Adds(ir::Read))
      .def("start", Adds(ir::Start))
      .def("stop", Adds(ir::Stop))
      .def("shift", Adds(ir::Shift))
      .def("gather", Adds(ir::Gather))
      .def("has_neighbour", Adds(ir::HasNeighbour))
      .def("slice", Adds(ir::Slice))
      .def("slice_at", Adds(ir::SliceAt))
      .def("broadcast", Adds(ir::Broadcast))
      .def("concat", Adds(ir::Concat))
      .def("carry", Adds(ir::Carry))
      .def("scan_result", Adds(ir::ScanResult))
      .def("constant",
           [](Builder& self, nb::handle value, const char* type) {
             return Add(self, ir::Constant(Unwrap(ToScalar(value, TypeNamed(type)))));
           })
      .def("index",
           [](Builder& self, DimensionId dimension, const char* type) {
             return Add(self, ir::Index(dimension, TypeNamed(type)));
           })
      .def("apply",
           [](Builder& self, const char* op, const Nodes& operands) {
             return Add(self, ir::Apply(OperatorOf(op), operands));
           })
      .def("cast", [](Builder& self, NodeId x,
                      const char* type) { return Add(self, ir::CastTo(TypeNamed(type), x)); })
      .def("reduce",
           [](Builder& self, const char* op, NodeId x, DimensionId local, ParameterId table) {
             return Add(self, ir::Reduce(OperatorOf(op), x, local, table));
           })
      .def("ranged_scan",
           [](Builder& self, DimensionId dimension, bool backward, const Nodes& carries,
              const Nodes& updates, NodeId start, NodeId stop) {
             return Add(self, ir::RangedScan(dimension, backward, carries, updates, start, stop));
           })
      .def("while_loop",
           [](Builder& self, const Nodes& carries, const Nodes& updates, NodeId condition) {
             return Add(self, ir::While(carries, updates, condition));
           })
      .def("scan", [](Builder& self, DimensionId dimension, bool backward, const Nodes& carries,
                      const Nodes& updates) {
        return Add(self, ir::Scan(dimension, backward, carries, updates));
      });
}

// Returns the carries that the node `id` depends on.
Nodes CarriesUnder(const Builder& builder, NodeId id) {
  Nodes carries;
  absl::flat_hash_set<NodeId> seen;
  for (Nodes pending = {id}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    const ir::Node& node = builder.node(next);
    if (!node.carried || !seen.insert(next).second) continue;
    if (node.kind == ir::NodeKind::kCarry) carries.push_back(next);
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  }
  return carries;
}

// Each requires a node that this builder returned.
void BindQueries(nb::class_<Builder>& builder) {
  builder
      .def("type_of",
           [](const Builder& self, NodeId id) { return std::string(Name(self.node(id).type)); })
      .def("dimensions_of",
           [](const Builder& self, NodeId id) { return self.node(id).dimensions.ids(); })
      .def("is_uniform", [](const Builder& self, NodeId id) { return self.node(id).uniform; })
      .def("is_carried", [](const Builder& self, NodeId id) { return self.node(id).carried; })
      .def("carries_under", CarriesUnder)
      .def("value_of", [](const Builder& self, NodeId id) -> nb::object {
        const ir::Node& node = self.node(id);
        if (node.kind != ir::NodeKind::kConstant) return nb::none();
        return FromScalar(node.constant());
      });
}

using Range = std::tuple<DimensionId, NodeId, NodeId>;
using Assignment = std::tuple<ParameterId, NodeId, std::vector<Range>>;

void Assign(Builder& builder, const std::vector<Assignment>& given) {
  std::vector<ir::Assignment> assignments;
  for (const auto& [target, value, ranges] : given) {
    ir::Assignment& assignment = assignments.emplace_back(ir::Assignment{target, value});
    for (const auto& [dimension, start, stop] : ranges) {
      assignment.domain.push_back({dimension, start, stop});
    }
  }
  Check(builder.Assign(std::move(assignments)), Input::kProgram);
}

void BindStatements(nb::class_<Builder>& builder) {
  builder.def("assign", Assign)
      .def("begin_if", [](Builder& self, NodeId id) { Check(self.If(id), Input::kProgram); })
      .def("begin_else", [](Builder& self) { Check(self.Else(), Input::kProgram); })
      .def("end_if", [](Builder& self) { Check(self.End(), Input::kProgram); })
      .def("finish", [](Builder& self) { return Unwrap(std::move(self).Finish()); });
}

}  // namespace

void BindBuilder(nb::module_& module) {
  module.attr("NONE") = kNone;
  module.attr("UNBOUNDED") = kUnbounded;
  nb::enum_<DimensionKind>(module, "DimensionKind")
      .value("HORIZONTAL", DimensionKind::kHorizontal)
      .value("VERTICAL", DimensionKind::kVertical)
      .value("LOCAL", DimensionKind::kLocal);

  nb::class_<Builder> builder(module, "Builder");
  builder.def(nb::init<std::string>())
      .def("set_location", [](Builder& self, const char* file, int line, int column) {
        self.SetLocation(file, line, column);
      });
  BindSignature(builder);
  BindNodes(builder);
  BindQueries(builder);
  BindStatements(builder);
}

}  // namespace stencild::python
