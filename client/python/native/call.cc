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
#include "client/python/native/recording.h"
#include "client/python/native/table_ids.h"
#include "runtime/cuda/executable.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

absl::Status RunInOrder(const Loaded& loaded, const Arguments& arguments, bool waits) {
  const auto run = [&] { return loaded.stencil->Run(arguments.get(), arguments.stream()); };
  // Finding the device takes a call to the driver.
  if (!waits && arguments.other_streams().empty()) return run();
  ASSIGN_OR_RETURN(const StreamOrder order, OrderOf(loaded, arguments));
  RETURN_IF_ERROR(order.Run(run));
  return waits ? order.Synchronize() : absl::OkStatus();
}

}  // namespace

absl::StatusOr<StreamOrder> OrderOf(const Loaded& loaded, const Arguments& arguments) {
  StreamOrder order = {.stream = arguments.stream()};
  if (!loaded.takes_cuda_arrays) return order;
  ASSIGN_OR_RETURN(order.device,
                   runtime::cuda::DeviceOf(loaded.stencil->program().signature, arguments.get()));
  order.others.assign(arguments.other_streams().begin(), arguments.other_streams().end());
  return order;
}

void RunConverted(const Loaded& loaded, Arguments& arguments, bool waits) {
  RunAndRecord(loaded, arguments, waits, [&] {
    Check(WithoutGil([&] { return RunInOrder(loaded, arguments, waits); }), Input::kArguments);
  });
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
  RunConverted(loaded, arguments, /*waits=*/false);
}

// Returns the seconds from an idle stream to the end of the call's last kernel.
double Time(const Loaded& loaded, const nb::tuple& objects) {
  Arguments arguments;
  Convert(loaded, objects, std::nullopt, arguments);
  const StreamOrder order = Unwrap(OrderOf(loaded, arguments), Input::kArguments);
  Check(WithoutGil([&] { return order.Synchronize(); }), Input::kArguments);
  const auto start = std::chrono::steady_clock::now();
  RunConverted(loaded, arguments, /*waits=*/true);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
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
      .def_ro("outputs", &Loaded::outputs)
      .def_ro("options", &Loaded::options)
      .def_rw("static_parameters", &Loaded::static_parameters)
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
