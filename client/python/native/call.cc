#include "client/python/native/call.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <optional>

#include "base/status.h"
#include "client/python/native/arguments.h"
#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "client/python/native/table_ids.h"
#include "runtime/cuda/executable.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;
using runtime::cuda::Device;

absl::StatusOr<const Device*> DeviceOf(const Stencil& stencil, const Arguments& arguments) {
  return runtime::cuda::DeviceOf(stencil.program().signature, arguments.get());
}

}  // namespace

absl::Status RunInOrder(Stencil& stencil, const Arguments& arguments) {
  const Stream stream = arguments.stream();
  if (arguments.other_streams().empty()) return stencil.Run(arguments.get(), stream);
  ASSIGN_OR_RETURN(const Device* device, DeviceOf(stencil, arguments));
  for (const Stream other : arguments.other_streams()) {
    RETURN_IF_ERROR(device->Await(stream, other));
  }
  absl::Status status = stencil.Run(arguments.get(), stream);
  for (const Stream other : arguments.other_streams()) status.Update(device->Await(other, stream));
  return status;
}

absl::Status Finish(const Loaded& loaded, const Arguments& arguments) {
  if (!loaded.takes_cuda_arrays) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Device* device, DeviceOf(*loaded.stencil, arguments));
  for (const Stream other : arguments.other_streams()) RETURN_IF_ERROR(device->Synchronize(other));
  return device->Synchronize(arguments.stream());
}

void Convert(const Loaded& loaded, const nb::tuple& objects, std::optional<uintptr_t> stream,
             Arguments& arguments) {
  const Signature& signature = loaded.stencil->program().signature;
  SleepIfPythonEndsThisThread([&] {
    Check(loaded.takes_cuda_arrays ? arguments.ConvertForGpu(signature, objects, stream)
                                   : arguments.Convert(signature, objects),
          Input::kArguments);
    arguments.NoteWrites(loaded.outputs, objects);
  });
}

namespace {

void Run(const Loaded& loaded, const nb::tuple& objects, std::optional<uintptr_t> stream) {
  Arguments arguments;
  Convert(loaded, objects, stream, arguments);
  Check(WithoutGil([&] { return RunInOrder(*loaded.stencil, arguments); }), Input::kArguments);
}

// Returns the seconds from an idle stream to the end of the call's last kernel.
double Time(const Loaded& loaded, const nb::tuple& objects) {
  Arguments arguments;
  Convert(loaded, objects, std::nullopt, arguments);
  const auto measure = [&]() -> absl::StatusOr<double> {
    RETURN_IF_ERROR(Finish(loaded, arguments));
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(RunInOrder(*loaded.stencil, arguments));
    RETURN_IF_ERROR(Finish(loaded, arguments));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  return Unwrap(WithoutGil(measure), Input::kArguments);
}

constexpr const char* kFieldDoc =
    R"(An array with names for its axes, or indices that do not start at 0.

`dimensions` names the axes, which may then be in any order. `start` gives the index of the first
element along each. The array is not copied.)";

}  // namespace

void BindCall(nb::module_& module) {
  nb::class_<Field>(module, "Field", kFieldDoc)
      .def(nb::init<nb::object, decltype(Field::dimensions), decltype(Field::start)>(),
           nb::arg("array"), nb::arg("dimensions") = nb::none(), nb::kw_only(),
           nb::arg("start") = nb::none())
      .def_ro("array", &Field::array)
      .def_ro("dimensions", &Field::dimensions)
      .def_ro("start", &Field::start);
  nb::class_<Loaded>(module, "Stencil")
      .def_prop_ro("program", [](const Loaded& self) { return &self.stencil->program(); })
      .def_prop_ro("receipt", [](const Loaded& self) { return &self.stencil->receipt(); })
      .def("run",
           [](const Loaded& self, const nb::tuple& objects) { Run(self, objects, std::nullopt); })
      .def("run_on", [](const Loaded& self, uintptr_t stream,
                        const nb::tuple& objects) { Run(self, objects, stream); })
      .def("time", Time);
  module.def("table_invalidations", TableInvalidations);
  module.def("invalidate_tables", InvalidateTables,
             "Call this after editing a neighbour table in place, before it is next passed.");
}

}  // namespace stencild::python
