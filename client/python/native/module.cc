// stencild._native: the C++ client, as the Python package sees it. _native.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "client/python/native/builder.h"
#include "client/python/native/call.h"
#include "client/python/native/daemon.h"
#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "client/python/native/grid_call.h"
#include "client/python/native/jobs.h"
#include "client/python/native/profile.h"
#include "client/python/native/recording.h"
#include "ir/proto.h"
#include "ir/text/lexer.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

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

std::vector<ParameterId> TableIds(const ir::Program& program) {
  std::vector<ParameterId> ids;
  for (ParameterId id = 0; program.signature.HasParameter(id); ++id) {
    if (program.signature.parameters[id].kind == ParameterKind::kTable) ids.push_back(id);
  }
  return ids;
}

// Returns the program, and the warnings about it. Requires: `real` is "f32" or "f64".
nb::tuple Parse(const nb::bytes& text, const std::string& file, const std::string& real) {
  std::vector<std::string> warnings;
  const ir::ParseOptions options = {
      .real = ScalarTypeNamed(real).value_or(ScalarType{}),
      .warn = [&](const std::string& warning) { warnings.push_back(ToUtf8(warning)); }};
  const absl::string_view source(text.c_str(), text.size());
  ir::Program program = Unwrap(WithoutGil([&] { return ir::Parse(source, file, options); }));
  return nb::make_tuple(std::move(program), warnings);
}

void BindProgram(nb::module_& module) {
  nb::class_<ir::Program>(module, "Program")
      .def_ro("name", &ir::Program::name)
      .def_prop_ro("parameters", ParameterNames)
      .def_prop_ro("tables", TableIds)
      .def("__str__", ir::Print)
      .def("__getstate__", Serialise)
      .def("__setstate__", [](ir::Program& self, const nb::bytes& bytes) {
        new (&self) ir::Program(Unwrap(Deserialise(bytes)));
      });
  module.def("parse", Parse);
}

}  // namespace
}  // namespace stencild::python

NB_MODULE(_native, module) {
  // GT4Py keeps compiled programs in caches that outlive the interpreter's last collection.
  nanobind::set_leak_warnings(false);
  module.attr("VERSION") = STENCILD_VERSION;
  module.attr("MAX_TEXT_BYTES") = stencild::ir::kMaxTextBytes;
  stencild::python::WatchForInterrupts(module);
  stencild::python::BindProgram(module);
  stencild::python::BindBuilder(module);
  stencild::python::BindDaemon(module);
  stencild::python::BindCall(module);
  stencild::python::BindGridCall(module);
  stencild::python::BindJobs(module);
  stencild::python::BindProfile(module);
  stencild::python::BindRecording(module);
}
