#include "client/python/native/daemon.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "client/explain/forms.h"
#include "client/explain/request.h"
#include "client/locations.h"
#include "client/python/native/call.h"
#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "runtime/platform.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

void Log(const std::string& message) {
  WithGil([&] {
    nb::module_::import_("logging")
        .attr("getLogger")("stencild")
        .attr("warning")("%s", Printable(message));
  });
}

// Reports every failure to connect as UNAVAILABLE, which becomes a DaemonError in Python.
absl::StatusOr<std::shared_ptr<Connection>> Open(const std::string& address) {
  absl::StatusOr<std::shared_ptr<Connection>> connection = Connection::Open(address);
  if (!connection.ok()) return absl::UnavailableError(connection.status().message());
  return connection;
}

// A source file that is quoted need not be UTF-8.
nb::object Decode(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
}

bool TakesCudaArrays(const std::string& backend) {
  const runtime::Platform* platform = runtime::FindPlatform(backend);
  return platform != nullptr && platform->takes_cuda_arrays;
}

const char* NameOfDefaultLayout(const std::string& backend) {
  return runtime::DefaultContiguous(backend) == Contiguous::kVertical ? "vertical" : "horizontal";
}

}  // namespace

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
      .simd_attribute = nb::cast<bool>(options.attr("simd_attribute")),
      .log = Log,
      .tuning = text("tuning"),
      .tune_seconds = nb::cast<double>(options.attr("tune_seconds")),
      .check_finite = nb::cast<bool>(options.attr("check_finite")),
  };
}

void BindDaemon(nb::module_& module) {
  module.def("takes_cuda_arrays", TakesCudaArrays);
  module.def("default_layout", NameOfDefaultLayout);
  module.def("user_cache_folder", [] { return Unwrap(UserCacheFolder()); });
  nb::class_<CompileReceipt>(module, "Receipt")
      .def_ro("key", &CompileReceipt::key)
      .def_ro("digest", &CompileReceipt::digest)
      .def_ro("cache_hit", &CompileReceipt::cache_hit);
  nb::class_<KernelUsage>(module, "KernelUsage")
      .def_ro("registers", &KernelUsage::registers)
      .def_ro("spill_bytes", &KernelUsage::spill_bytes);
  nb::class_<explain::Explanation>(module, "Explanation")
      .def("text", [](const explain::Explanation& self) { return Decode(ToText(self)); })
      .def("json", explain::ToJson)
      .def("dot", explain::ToDot);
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
      .def("explain",
           [](const Daemon& self, const ir::Program& program, nb::handle given,
              const explain::Sizes& sizes) {
             const CompileOptions options = ToCompileOptions(given);
             return Unwrap(WithoutGil([&] {
               return explain::FetchExplanation(*self.connection, program, options, sizes);
             }));
           })
      .def("stage",
           [](const Daemon& self, const ir::Program& program, nb::handle given,
              const std::string& stage) {
             const CompileOptions options = ToCompileOptions(given);
             return Unwrap(WithoutGil(
                 [&] { return explain::FetchStage(*self.connection, program, options, stage); }));
           })
      .def("load", [](const Daemon& self, const ir::Program& program, nb::handle given) {
        const CompileOptions options = ToCompileOptions(given);
        const auto compile = [&] { return Stencil::Compile(self.connection, program, options); };
        return Loaded{Unwrap(WithoutGil(compile)), TakesCudaArrays(options.backend),
                      ir::Outputs(program), nb::borrow(given)};
      });
}

}  // namespace stencild::python
