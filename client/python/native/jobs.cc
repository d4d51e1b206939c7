#include "client/python/native/jobs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/status.h"
#include "client/python/native/arguments.h"
#include "client/python/native/daemon.h"
#include "client/python/native/errors.h"
#include "client/python/native/gil.h"
#include "client/python/native/scalars.h"
#include "stencild/client/jobs.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;
using nb::literals::operator""_a;

// The name, start and size of each axis.
using Axes = std::vector<std::tuple<std::string, int64_t, int64_t>>;

template <typename... Entries>
nb::object Record(Entries&&... entries) {
  return nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(std::forward<Entries>(entries)...);
}

// What another client wrote, or a message that quotes source text, may be in any encoding.
nb::object Text(absl::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

nb::object ToPython(const Device& device) {
  return Record("id"_a = device.id, "description"_a = Text(device.description),
                "backend"_a = device.backend, "target"_a = device.target,
                "capacity_bytes"_a = device.capacity_bytes, "used_bytes"_a = device.used_bytes,
                "queued_jobs"_a = device.queued_jobs, "running_jobs"_a = device.running_jobs);
}

nb::object ToPython(const Buffer& buffer) {
  Axes axes;
  for (const BufferAxis& axis : buffer.axes) axes.emplace_back(axis.name, axis.start, axis.size);
  return Record("id"_a = buffer.id, "type"_a = Text(Name(buffer.type)), "axes"_a = axes,
                "array_order"_a = buffer.array_order, "device"_a = buffer.device_id,
                "label"_a = Text(buffer.label),
                "loss"_a = buffer.loss ? Text(*buffer.loss) : nb::none());
}

nb::object ToPython(const Series& series) {
  const size_t size = SizeOf(series.type);
  std::string bytes(series.values.size() * size, '\0');
  for (size_t i = 0; i < series.values.size(); ++i) series.values[i].Store(&bytes[i * size]);
  return nb::make_tuple(series.buffer_id, Text(Name(series.type)),
                        nb::bytes(bytes.data(), bytes.size()));
}

nb::object ToPython(const Snapshot& snapshot) {
  return nb::make_tuple(snapshot.step, snapshot.source_buffer_id, snapshot.buffer_id);
}

nb::object ToPython(const Job& job);

template <typename T>
nb::list ToPython(const std::vector<T>& items) {
  nb::list list;
  for (const T& item : items) list.append(ToPython(item));
  return list;
}

nb::object ToPython(const Job& job) {
  nb::object not_finite = nb::none();
  if (job.not_finite) not_finite = nb::make_tuple(job.not_finite->step, Text(job.not_finite->name));
  return Record("id"_a = job.id, "label"_a = Text(job.label), "device"_a = job.device_id,
                "state"_a = Text(Name(job.state)), "error"_a = Text(job.error.message()),
                "code"_a = absl::StatusCodeToString(job.error.code()), "steps"_a = job.steps,
                "completed_steps"_a = job.completed_steps,
                "step_seconds"_a = absl::ToDoubleSeconds(job.step_duration),
                "series"_a = ToPython(job.series), "snapshots"_a = ToPython(job.snapshots),
                "condition_met"_a = job.condition_met, "not_finite"_a = not_finite);
}

absl::StatusOr<std::variant<Scalar, std::string>> ToArgument(const Parameter& parameter,
                                                             nb::handle value) {
  if (parameter.kind == ParameterKind::kScalar) return ToScalar(value, parameter.type);
  if (!nb::isinstance(value, nb::module_::import_("stencild.jobs").attr("Buffer"))) {
    return Invalid("expected a Buffer, not ", nb::inst_name(value).c_str(), "; upload it first");
  }
  return nb::cast<std::string>(value.attr("id"));
}

absl::StatusOr<JobCall> ToCall(const ir::Program& program, const nb::dict& arguments,
                               nb::handle options) {
  JobCall call = {.program = program, .options = ToCompileOptions(options)};
  for (const auto [key, value] : arguments) {
    const std::string name = nb::str(key).c_str();
    const ParameterId id = program.signature.FindParameter(name);
    if (id == kNone) return Invalid("'", program.name, "' has no parameter '", name, "'");
    if (nb::isinstance(value, nb::module_::import_("stencild.jobs").attr("StepNumber"))) {
      call.step_numbers[name] = nb::cast<int64_t>(value.attr("first"));
      continue;
    }
    const auto argument = ToArgument(program.signature.parameters[id], value);
    if (!argument.ok()) return Annotate(argument.status(), absl::StrCat("argument '", name, "'"));
    call.arguments.emplace(name, *argument);
  }
  return call;
}

// Each axis has its source, its start and its size.
void AddView(JobCall& call, const std::string& name, std::string buffer_id,
             std::vector<int64_t> corner,
             const std::vector<std::tuple<std::optional<int>, int64_t, int64_t>>& axes) {
  BufferView& view = call.views[name] = {std::move(buffer_id), std::move(corner)};
  for (const auto& [source, start, size] : axes) view.axes.push_back({source, start, size});
}

std::string IdOf(nb::handle buffer) {
  return buffer.is_none() ? "" : nb::cast<std::string>(buffer.attr("id"));
}

std::vector<std::pair<std::string, std::string>> SwapsOf(nb::handle plan_or_loop) {
  std::vector<std::pair<std::string, std::string>> swaps;
  for (const nb::handle pair : plan_or_loop.attr("swaps")) {
    swaps.emplace_back(IdOf(pair[0]), IdOf(pair[1]));
  }
  return swaps;
}

// Requires: `plan` is a stencild.jobs.Plan, and the other two are from its _flattened().
JobRequest ToRequest(nb::handle plan, std::vector<JobCall> calls, nb::handle loops) {
  JobRequest request = {.calls = std::move(calls),
                        .steps = nb::cast<int64_t>(plan.attr("steps")),
                        .swaps = SwapsOf(plan),
                        .series_interval = nb::cast<int64_t>(plan.attr("series_interval")),
                        .snapshot_interval = nb::cast<int64_t>(plan.attr("snapshot_interval")),
                        .label = nb::cast<std::string>(plan.attr("label")),
                        .request_id = nb::cast<std::string>(plan.attr("request_id")),
                        .until = IdOf(plan.attr("until")),
                        .stop_if_not_finite = nb::cast<bool>(plan.attr("stop_if_not_finite"))};
  for (const nb::handle entry : loops) {
    const nb::object loop = entry[1];
    request.loops.push_back(
        {nb::cast<int>(entry[0]), static_cast<int>(nb::len(nb::getattr(loop, "calls"))),
         nb::cast<int64_t>(loop.attr("trips")), SwapsOf(loop), IdOf(loop.attr("until"))});
  }
  for (const nb::handle each : plan.attr("series")) request.series.push_back(IdOf(each));
  for (const nb::handle each : plan.attr("snapshots")) request.snapshots.push_back(IdOf(each));
  if (const auto seconds = nb::cast<std::optional<double>>(plan.attr("timeout"))) {
    request.timeout = absl::Seconds(*seconds);
  }
  return request;
}

template <typename Function>
auto Ask(const Function& function) {
  return Unwrap(WithoutGil(function), Input::kArguments);
}

// Lets Python handle signals during a long call. What a handler or a callback raises, such as
// KeyboardInterrupt, stops the call and is raised once that has returned.
class Interruptible {
 public:
  TransferObserver ForTransfer() {
    return [this](int64_t) { return Continue([] {}); };
  }

  JobObserver ForJob(nb::handle progress) {
    return [this, progress](const Job& job) {
      return Continue([&] {
        if (!progress.is_none()) progress(ToPython(job));
      });
    };
  }

  template <typename Function>
  auto Run(const Function& function) {
    auto result = WithoutGil(function);
    if (raised_) std::rethrow_exception(raised_);
    return result;
  }

 private:
  template <typename Function>
  bool Continue(const Function& callback) {
    if (raised_) return false;
    try {
      WithGil([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        callback();
      });
    } catch (...) {
      raised_ = std::current_exception();
    }
    return !raised_;
  }

  std::exception_ptr raised_;
};

nb::object Create(JobClient& client, const std::string& type, const Axes& axes,
                  const std::vector<std::string>& array_order, const std::string& device,
                  const std::string& label, nb::handle contents) {
  BufferSpec spec = {.type = ScalarTypeNamed(type).value_or(ScalarType{}),
                     .device_id = device,
                     .label = label,
                     .array_order = array_order};
  for (const auto& [name, start, size] : axes) spec.axes.push_back({name, start, size});
  if (contents.is_none()) return ToPython(Ask([&] { return client.CreateBuffer(spec); }));

  Arguments borrowed;
  const Array array = Unwrap(borrowed.BorrowFromHost(contents), Input::kArguments);
  Interruptible call;
  const auto create = [&] { return client.CreateBuffer(spec, array, call.ForTransfer()); };
  return ToPython(Unwrap(call.Run(create), Input::kArguments));
}

// Requires: the axes of `object` are in the order of the buffer's memory.
template <auto kTransfer>
void Transfer(JobClient& client, const std::string& id, nb::handle object) {
  Arguments borrowed;
  const Array array = Unwrap(borrowed.BorrowFromHost(object), Input::kArguments);
  const Buffer buffer = Ask([&] { return client.GetBuffer(id); });
  Interruptible call;
  Check(call.Run([&] { return (client.*kTransfer)(buffer, array, call.ForTransfer()); }),
        Input::kArguments);
}

void BindBuffers(nb::class_<JobClient>& jobs) {
  jobs.def(
          "devices",
          [](JobClient& self) { return ToPython(Ask([&] { return self.ListDevices(); }).devices); })
      .def("create", Create, "type"_a, "axes"_a, "array_order"_a, "device"_a, "label"_a,
           "contents"_a.none())
      .def("upload", Transfer<&JobClient::Upload>)
      .def("download", Transfer<&JobClient::Download>)
      .def("buffer",
           [](JobClient& self, const std::string& id) {
             return ToPython(Ask([&] { return self.GetBuffer(id); }));
           })
      .def("buffers",
           [](JobClient& self) { return ToPython(Ask([&] { return self.ListBuffers(); })); })
      .def("delete", [](JobClient& self, const std::string& id) {
        Check(WithoutGil([&] { return self.DeleteBuffer(id); }), Input::kArguments);
      });
}

nb::object Run(JobClient& client, nb::handle plan, std::vector<JobCall> calls, nb::handle loops,
               nb::handle progress) {
  const JobRequest request = ToRequest(plan, std::move(calls), loops);
  Interruptible call;
  const auto run = [&] { return client.Run(request, call.ForJob(progress)); };
  return ToPython(Unwrap(call.Run(run), Input::kArguments));
}

nb::object Watch(JobClient& client, const std::string& id, nb::handle progress) {
  Interruptible call;
  const auto watch = [&] { return client.Watch(id, call.ForJob(progress)); };
  return ToPython(Unwrap(call.Run(watch), Input::kArguments));
}

}  // namespace

void BindJobs(nb::module_& module) {
  nb::class_<JobCall>(module, "Call")
      .def("__init__",
           [](JobCall* self, const ir::Program& program, const nb::dict& arguments,
              nb::handle options) {
             new (self) JobCall(Unwrap(ToCall(program, arguments, options), Input::kArguments));
           })
      .def("add_view", AddView);
  nb::class_<JobClient> jobs(module, "Jobs");
  jobs.def("__init__",
           [](JobClient* self, const Daemon& daemon) { new (self) JobClient(daemon.connection); })
      .def("submit",
           [](JobClient& self, nb::handle plan, std::vector<JobCall> calls, nb::handle loops) {
             const JobRequest request = ToRequest(plan, std::move(calls), loops);
             return ToPython(Ask([&] { return self.Submit(request); }));
           })
      .def("run", Run, "plan"_a, "calls"_a, "loops"_a, "progress"_a.none())
      .def("watch", Watch, "id"_a, "progress"_a.none())
      .def("cancel",
           [](JobClient& self, const std::string& id) {
             return ToPython(Ask([&] { return self.Cancel(id); }));
           })
      .def("job",
           [](JobClient& self, const std::string& id) {
             return ToPython(Ask([&] { return self.GetJob(id); }));
           })
      .def("jobs", [](JobClient& self) { return ToPython(Ask([&] { return self.ListJobs(); })); });
  BindBuffers(jobs);
}

}  // namespace stencild::python
