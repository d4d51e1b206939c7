// stencild._native: the C++ client, as the Python package sees it. _native.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "client/connection.h"
#include "client/python/native/builder.h"
#include "client/python/native/call.h"
#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "client/stencil.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/proto.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

void Log(const std::string& message) {
  const nb::gil_scoped_acquire acquired;
  nb::module_::import_("logging").attr("getLogger")("stencild").attr("warning")("%s", message);
}

// Requires: `options` is a stencild.Options.
CompileOptions ToCompileOptions(nb::handle options) {
  const auto text = [&](const char* name) { return nb::cast<std::string>(options.attr(name)); };
  std::optional<Contiguous> contiguous;
  if (!options.attr("layout").is_none()) {
    contiguous = text("layout") == "vertical" ? Contiguous::kVertical : Contiguous::kHorizontal;
  }
  return {
      .backend = text("backend"),
      .target = text("target"),
      .contiguous = contiguous,
      .fused_multiply_add = nb::cast<bool>(options.attr("fused_multiply_add")),
      .check_reads = nb::cast<bool>(options.attr("check_reads")),
      .work_group = nb::cast<std::vector<int>>(options.attr("work_group")),
      .simd_width = nb::cast<int>(options.attr("simd_width")),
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
  nb::class_<KernelUsage>(module, "KernelUsage")
      .def_ro("registers", &KernelUsage::registers)
      .def_ro("spill_bytes", &KernelUsage::spill_bytes);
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
      .def("kernels",
           [](const Daemon& self, const CompileReceipt& receipt) {
             return Unwrap(WithoutGil([&] { return FetchKernelUsage(*self.connection, receipt); }));
           })
      .def("load", [](const Daemon& self, const ir::Program& program, nb::handle given) {
        const CompileOptions options = ToCompileOptions(given);
        const auto compile = [&] { return Stencil::Compile(self.connection, program, options); };
        return Loaded{Unwrap(WithoutGil(compile)), options.backend == "cuda"};
      });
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
