// stencild._native: the C++ client, as the Python package sees it. _native.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "client/connection.h"
#include "client/python/native/arguments.h"
#include "client/python/native/builder.h"
#include "client/python/native/errors.h"
#include "client/python/native/table_ids.h"
#include "client/stencil.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/proto.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

template <typename Function>
auto WithoutGil(const Function& function) {
  const nb::gil_scoped_release released;
  return function();
}

void Log(const std::string& message) {
  const nb::gil_scoped_acquire acquired;
  nb::module_::import_("logging").attr("getLogger")("stencild").attr("warning")("%s", message);
}

// Requires: `options` is a stencild.Options.
CompileOptions ToCompileOptions(nb::handle options) {
  const auto text = [&](const char* name) { return nb::cast<std::string>(options.attr(name)); };
  return {
      .backend = text("backend"),
      .target = text("target"),
      .contiguous = text("layout") == "vertical" ? Contiguous::kVertical : Contiguous::kHorizontal,
      .fused_multiply_add = nb::cast<bool>(options.attr("fused_multiply_add")),
      .check_reads = nb::cast<bool>(options.attr("check_reads")),
      .log = Log,
  };
}

nb::bytes Serialise(const ir::Program& program) {
  const std::string bytes = ir::ToProto(program).SerializeAsString();
  return nb::bytes(bytes.data(), bytes.size());
}

absl::StatusOr<ir::Program> Deserialise(const nb::bytes& bytes) {
  v1::Program message;
  if (!message.ParseFromArray(bytes.data(), bytes.size())) {
    return Invalid("the pickled program is damaged");
  }
  return ir::FromProto(message);
}

std::vector<std::string> ParameterNames(const ir::Program& program) {
  std::vector<std::string> names;
  for (const Parameter& parameter : program.signature.parameters) names.push_back(parameter.name);
  return names;
}

void BindProgram(nb::module_& module) {
  nb::class_<ir::Program>(module, "Program")
      .def_ro("name", &ir::Program::name)
      .def_prop_ro("parameters", ParameterNames)
      .def("__str__", ir::Print)
      .def("__getstate__", Serialise)
      .def("__setstate__", [](ir::Program& self, const nb::bytes& bytes) {
        new (&self) ir::Program(Unwrap(Deserialise(bytes)));
      });
  module.def("parse", [](const nb::bytes& text, const std::string& file) {
    return Unwrap(WithoutGil([source = absl::string_view(text.c_str(), text.size()), &file] {
      return ir::Parse(source, file);
    }));
  });
}

// A shared_ptr that nanobind made would take the GIL when a stencil lets go of it.
struct Daemon {
  std::shared_ptr<Connection> connection;
};

// Whatever keeps the daemon away is a DaemonError to Python.
absl::StatusOr<std::shared_ptr<Connection>> Open(const std::string& address) {
  absl::StatusOr<std::shared_ptr<Connection>> connection = Connection::Open(address);
  if (!connection.ok()) return absl::UnavailableError(connection.status().message());
  return connection;
}

void BindDaemon(nb::module_& module) {
  nb::class_<CompileReceipt>(module, "Receipt")
      .def_ro("key", &CompileReceipt::key)
      .def_ro("digest", &CompileReceipt::digest)
      .def_ro("cache_hit", &CompileReceipt::cache_hit);
  nb::class_<Daemon>(module, "Daemon")
      .def("__init__",
           [](Daemon* self, const std::string& address) {
             new (self) Daemon{Unwrap(WithoutGil([&] { return Open(address); }))};
           })
      .def("compile",
           [](const Daemon& self, const ir::Program& program, nb::handle given) {
             const CompileOptions options = ToCompileOptions(given);
             return Unwrap(
                 WithoutGil([&] { return CompileOnly(*self.connection, program, options); }));
           })
      .def("load", [](const Daemon& self, const ir::Program& program, nb::handle given) {
        const CompileOptions options = ToCompileOptions(given);
        return Unwrap(
            WithoutGil([&] { return Stencil::Compile(self.connection, program, options); }));
      });
}

void Run(Stencil& stencil, const nb::tuple& objects) {
  Arguments arguments;
  Check(arguments.Convert(stencil.program().signature, objects), Input::kArguments);
  Check(WithoutGil([&] { return stencil.Run(arguments.get()); }), Input::kArguments);
}

constexpr const char* kFieldDoc =
    R"(An array with names for its axes, or indices that do not start at 0.

`dimensions` names the axes, which may then be in any order. `start` gives the index of the first
element along each. The array is not copied.)";

void BindCall(nb::module_& module) {
  nb::class_<Field>(module, "Field", kFieldDoc)
      .def(nb::init<nb::object, decltype(Field::dimensions), decltype(Field::start)>(),
           nb::arg("array"), nb::arg("dimensions") = nb::none(), nb::kw_only(),
           nb::arg("start") = nb::none())
      .def_ro("array", &Field::array)
      .def_ro("dimensions", &Field::dimensions)
      .def_ro("start", &Field::start);
  nb::class_<Stencil>(module, "Stencil")
      .def_prop_ro("program", &Stencil::program)
      .def_prop_ro("receipt", &Stencil::receipt)
      .def("run", Run);
  module.def("invalidate_tables", InvalidateTables,
             "Call this after editing a neighbour table in place, before it is next passed.");
}

}  // namespace
}  // namespace stencild::python

NB_MODULE(_native, module) {
  // GT4Py keeps compiled programs in caches that outlive the interpreter's last collection.
  nanobind::set_leak_warnings(false);
  module.attr("VERSION") = STENCILD_VERSION;
  stencild::python::BindProgram(module);
  stencild::python::BindBuilder(module);
  stencild::python::BindDaemon(module);
  stencild::python::BindCall(module);
}
