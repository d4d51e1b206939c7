#include "client/python/native/recording.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "client/python/native/scalars.h"
#include "client/replay/replay.h"
#include "client/replay/saved_array.h"
#include "runtime/arguments.h"
#include "runtime/view.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// Python's side owns the recorder for as long as it is set here.
thread_local nb::handle recorder;

// _native.View: the place of an array. It keeps the array's memory there.
struct View {
  Array array;
  StreamOrder order;
  std::shared_ptr<const Arguments> owner;
};

// _native.SeenCall. It keeps the stencil and the arrays alive.
struct SeenCall {
  nb::object stencil;
  std::shared_ptr<const Arguments> owner;
  RecordedCall call;
};

// The names point into Python's objects, and are not needed once the axes are in order.
Array WithoutNames(Array array) {
  for (Axis& axis : array.axes) axis.name = {};
  return array;
}

SeenCall See(const Loaded& loaded, Arguments& given, bool waits) {
  Stencil& stencil = *loaded.stencil;
  RecordedCall call = {
      .stencil = &stencil,
      .arguments = Unwrap(runtime::Bind(stencil.program().signature, loaded.outputs, given.get()),
                          Input::kArguments),
      .order = Unwrap(OrderOf(loaded, given), Input::kArguments),
      .waits = waits};
  for (Argument& argument : call.arguments) {
    if (auto* array = std::get_if<Array>(&argument)) *array = WithoutNames(*array);
  }
  return {nb::find(loaded), given.HandOverMemory(), std::move(call)};
}

nb::list ArgumentsOf(const SeenCall& seen) {
  nb::list arguments;
  for (const Argument& argument : seen.call.arguments) {
    const auto* array = std::get_if<Array>(&argument);
    arguments.append(array != nullptr ? nb::cast(View{*array, seen.call.order, seen.owner})
                                      : FromScalar(std::get<Scalar>(argument)));
  }
  return arguments;
}

View ViewOf(nb::handle object) {
  Arguments borrowed;
  const bool is_on_gpu = Unwrap(borrowed.ConvertArray(object), Input::kArguments);
  View view = {
      WithoutNames(borrowed.array(0)), {.stream = borrowed.stream()}, borrowed.HandOverMemory()};
  if (is_on_gpu && !view.array.empty()) {
    const std::optional<int> ordinal = Unwrap(runtime::cuda::DeviceHolding(view.array.data));
    if (ordinal) view.order.device = Unwrap(runtime::cuda::Device::Get(*ordinal));
  }
  return view;
}

template <int64_t Axis::* kMember>
nb::tuple OfEachAxis(const View& view) {
  nb::list values;
  for (const Axis& axis : view.array.axes) values.append(axis.*kMember);
  return nb::tuple(values);
}

void BindViews(nb::module_& module) {
  module.def("view_of", ViewOf);
  nb::class_<View>(module, "View")
      .def_prop_ro("address",
                   [](const View& self) { return reinterpret_cast<uintptr_t>(self.array.data); })
      .def_prop_ro("type", [](const View& self) { return std::string(Name(self.array.type)); })
      .def_prop_ro("item_bytes", [](const View& self) { return SizeOf(self.array.type); })
      .def_prop_ro("start", OfEachAxis<&Axis::start>)
      .def_prop_ro("shape", OfEachAxis<&Axis::size>)
      .def_prop_ro("strides", OfEachAxis<&Axis::stride>)
      .def_prop_ro("is_writable", [](const View& self) { return self.array.writable; })
      .def_prop_ro("is_on_gpu", [](const View& self) { return self.order.device != nullptr; })
      .def("may_overlap",
           [](const View& self, const View& other) {
             return runtime::MayOverlap(self.array, other.array, false);
           })
      .def("save", [](const View& self) {
        return Unwrap(WithoutGil([&] { return SavedArray::Save(self.array, self.order); }));
      });
  nb::class_<SavedArray>(module, "SavedArray")
      .def("restore",
           [](const SavedArray& self) {
             Check(WithoutGil([&] { return self.Restore(); }), Input::kArguments);
           })
      .def("first_difference", &SavedArray::FirstDifference);
}

// _native.Replay. It holds no reference to Python's objects, so that the garbage collector can see
// every cycle through a callback. Its owner must keep the calls alive.
class PythonReplay {
 public:
  PythonReplay(const std::vector<uintptr_t>& addresses, std::vector<std::pair<int, int>> swaps)
      : replay_(AsPointers(addresses), std::move(swaps)) {}

  void AddCall(const SeenCall& seen, std::map<ParameterId, int> roles) {
    RecordedCall call = seen.call;
    call.roles = std::move(roles);
    signatures_.push_back(&call.stencil->program().signature);
    replay_.AddCall(std::move(call));
  }

  void AddCallback(int number) {
    replay_.AddCallback([this, number] { return InPython([&] { on_callback_(number); }); });
  }

  // Each place is the number of a call and that of its parameter. Nothing changes if one fails.
  void SetScalars(const std::vector<std::pair<std::pair<int, int>, nb::object>>& changes) {
    std::vector<Scalar> values;
    for (const auto& [place, number] : changes) {
      const Parameter& parameter = signatures_.at(place.first)->parameters.at(place.second);
      const absl::StatusOr<Scalar> value = ToScalar(number, parameter.type);
      if (!value.ok())
        Check(Annotate(value.status(), "'" + parameter.name + "'"), Input::kArguments);
      values.push_back(*value);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      replay_.SetScalar(changes[i].first.first, changes[i].first.second, values[i]);
    }
  }

  void Run(int64_t steps, nb::handle on_callback) {
    on_callback_ = on_callback;
    const absl::Status status = WithoutGil([&] {
      auto last_check = profile::Clock::now();
      for (int64_t step = 0; step < steps; ++step) {
        if (const auto now = profile::Clock::now(); now - last_check > kTimeBetweenSignalChecks) {
          last_check = now;
          RETURN_IF_ERROR(InPython([] {
            if (PyErr_CheckSignals() != 0) throw nb::python_error();
          }));
        }
        RETURN_IF_ERROR(replay_.Run());
        replay_.Swap();
      }
      return absl::OkStatus();
    });
    if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
    Check(status, Input::kArguments);
  }

  void Swap() { replay_.Swap(); }
  bool is_within_step() const { return replay_.is_within_step(); }
  std::vector<int> holders() const { return replay_.holders(); }

 private:
  static constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{100};

  static std::vector<char*> AsPointers(const std::vector<uintptr_t>& addresses) {
    std::vector<char*> pointers;
    for (const uintptr_t address : addresses) pointers.push_back(reinterpret_cast<char*>(address));
    return pointers;
  }

  // Keeps what `function` raises, for Run() to raise again.
  absl::Status InPython(absl::FunctionRef<void()> function) {
    WithGil([&] {
      try {
        function();
      } catch (const nb::python_error&) {
        raised_ = std::current_exception();
      }
    });
    return raised_ ? absl::CancelledError("Python has raised an exception") : absl::OkStatus();
  }

  Replay replay_;
  std::vector<const Signature*> signatures_;
  nb::handle on_callback_;
  std::exception_ptr raised_;
};

}  // namespace

void RunAndRecord(const Loaded& loaded, Arguments& arguments, bool waits,
                  absl::FunctionRef<void()> run) {
  if (!recorder.is_valid()) return run();
  const nb::object seen = nb::cast(See(loaded, arguments, waits));
  recorder.attr("before_call")(seen);
  run();
  recorder.attr("after_call")(seen);
}

void BindRecording(nb::module_& module) {
  BindViews(module);
  module.def(
      "set_recorder", [](nb::handle given) { recorder = given.is_none() ? nb::handle() : given; },
      nb::arg().none());
  nb::class_<SeenCall>(module, "SeenCall")
      .def_ro("stencil", &SeenCall::stencil)
      .def_prop_ro("arguments", ArgumentsOf);
  nb::class_<PythonReplay>(module, "Replay")
      .def(nb::init<const std::vector<uintptr_t>&, std::vector<std::pair<int, int>>>())
      .def("add_call", &PythonReplay::AddCall)
      .def("add_callback", &PythonReplay::AddCallback)
      .def("set_scalars", &PythonReplay::SetScalars)
      .def("run", &PythonReplay::Run)
      .def("swap", &PythonReplay::Swap)
      .def_prop_ro("is_within_step", &PythonReplay::is_within_step)
      .def_prop_ro("holders", &PythonReplay::holders);
}

}  // namespace stencild::python
