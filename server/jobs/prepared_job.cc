#include "server/jobs/prepared_job.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/tuning.h"
#include "base/values/arithmetic.h"
#include "base/values/step_values.h"
#include "ir/proto.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"
#include "server/compile/compile_task.h"
#include "server/jobs/buffers/buffer_view.h"
#include "server/jobs/devices/devices.h"
#include "server/jobs/message_parts.h"
#include "server/log.h"

namespace stencild::server {
namespace {

constexpr int kMaxCalls = 1024;
constexpr int kMaxSwaps = 1024;
// A job can be cancelled only between steps, so a step must end.
constexpr int64_t kMaxTrips = 1'000'000;
// These limits keep a job's message below the 4 MiB that a gRPC client accepts by default.
constexpr int kMaxSeries = 256;
constexpr int64_t kMaxSeriesValues = 1 << 18;
constexpr int64_t kMaxSnapshots = 4096;

template <typename Integer>
absl::StatusOr<Scalar> FromInteger(Integer value, ScalarType type) {
  const bool fits = VisitType(type, [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, bool>) {
      return value == 0 || value == 1;
    } else if constexpr (std::is_integral_v<T>) {
      return std::in_range<T>(value);
    }
    return true;
  });
  if (!fits) return Invalid(value, " does not fit ", Name(type));
  return Cast(value, type);
}

absl::StatusOr<Scalar> ToScalar(const v1::Call::Argument& argument, ScalarType type) {
  if (argument.has_integer()) return FromInteger(argument.integer(), type);
  if (argument.has_unsigned_integer()) return FromInteger(argument.unsigned_integer(), type);
  if (argument.has_boolean()) return Scalar(argument.boolean());
  if (!argument.has_real()) return Invalid("the argument has no value");
  // Bind() refuses a number of another type than its parameter.
  return IsFloat(type) ? Cast(argument.real(), type) : Scalar(argument.real());
}

// Returns how often something happens that is due every `interval` steps. An interval of zero means
// one.
absl::StatusOr<int64_t> Occasions(absl::string_view field, int64_t interval, int64_t steps) {
  if (interval < 0) return Invalid(field, " is negative");
  return steps / std::max<int64_t>(interval, 1);
}

class JobBuilder {
 public:
  JobBuilder(Inventory& inventory, Tunings& tunings, Owner owner)
      : inventory_(inventory), tunings_(tunings), owner_(owner) {}

  absl::StatusOr<PreparedJob> Build(v1::SubmitJobRequest& request) && {
    RETURN_IF_ERROR(Describe(request));
    cached_only_ = request.cached_only();
    for (int index = 0; index < request.calls_size(); ++index) {
      if (const absl::Status status = AddCall(*request.mutable_calls(index)); !status.ok()) {
        return request.calls_size() == 1 ? status : Annotate(status, absl::StrCat("call ", index));
      }
    }
    for (int index = 0; index < request.loops_size(); ++index) {
      const absl::Status status = AddLoop(request.loops(index));
      if (!status.ok()) return Annotate(status, absl::StrCat("loop ", index));
    }
    RETURN_IF_ERROR(AddSwaps(request.swaps(), prepared_.run));
    RETURN_IF_ERROR(AddCondition(request.until_buffer_id(), prepared_.run));
    RETURN_IF_ERROR(AddSeries(request));
    ASSIGN_OR_RETURN(const std::vector<v1::Buffer> snapshots, ListSnapshots(request));

    for (int handle = 0; handle < uses_.size(); ++handle) {
      ASSIGN_OR_RETURN(Lease lease,
                       inventory_.Borrow(owner_, BufferIn(handle).id(), uses_[handle]));
      RETURN_IF_ERROR(lease.Locate().status());
      prepared_.handles.push_back(std::move(lease));
    }
    absl::StatusOr<std::vector<Lease>> reserved = inventory_.Reserve(owner_, snapshots);
    if (!reserved.ok()) return Annotate(reserved.status(), "no room for the snapshots");
    prepared_.snapshots = *std::move(reserved);
    return std::move(prepared_);
  }

 private:
  absl::Status Describe(const v1::SubmitJobRequest& request) {
    if (request.calls().empty()) return Invalid("the job has no calls");
    if (request.calls_size() > kMaxCalls) return Invalid("a job has at most ", kMaxCalls, " calls");
    if (request.steps() < 1) return Invalid("steps must be at least 1, not ", request.steps());
    RETURN_IF_ERROR(CheckShort("label", request.label()));
    if (request.has_timeout()) {
      prepared_.timeout =
          absl::Seconds(request.timeout().seconds()) + absl::Nanoseconds(request.timeout().nanos());
      if (prepared_.timeout <= absl::ZeroDuration()) return Invalid("timeout must be positive");
    }
    const std::string& name = request.calls(0).program().name();
    prepared_.job.set_label(
        request.label().empty() && name.size() <= kMaxNameBytes ? name : request.label());
    prepared_.job.set_steps(request.steps());
    prepared_.run.set_steps(request.steps());
    return absl::OkStatus();
  }

  const v1::Buffer& BufferIn(int handle) const { return prepared_.run.handles(handle).buffer(); }

  absl::StatusOr<int> HandleOf(const std::string& id) {
    if (const auto found = handles_.find(id); found != handles_.end()) return found->second;
    ASSIGN_OR_RETURN(v1::Buffer buffer, inventory_.Get(owner_, id));
    if (handles_.empty()) {
      prepared_.job.set_device_id(buffer.device_id());
      ASSIGN_OR_RETURN(device_, DeviceNamed(inventory_.ListDevices(), buffer.device_id()));
    } else if (buffer.device_id() != device_.id()) {
      return absl::FailedPreconditionError(
          absl::StrCat("a job's buffers must share a device, but ", BufferIn(0).id(), " is on ",
                       device_.id(), " and ", id, " is on ", buffer.device_id()));
    }
    *prepared_.run.add_handles()->mutable_buffer() = std::move(buffer);
    uses_.push_back(Use::kJobReads);
    parameter_names_.emplace_back();
    return handles_[id] = std::ssize(uses_) - 1;
  }

  absl::StatusOr<Argument> AddArgument(const v1::Call::Argument& given, const Parameter& parameter,
                                       wire::Run::Call& call) {
    if (given.has_buffer_id() || given.has_view()) {
      ASSIGN_OR_RETURN(const int handle,
                       HandleOf(given.has_view() ? given.view().buffer_id() : given.buffer_id()));
      wire::Run::Argument& added = *call.add_arguments();
      added.set_handle(handle);
      parameter_names_[handle] = parameter.name;
      // Bind() checks the address of an array, but never reads from it.
      static uint64_t stand_in = 0;
      Array whole = ViewOf(BufferIn(handle), &stand_in);
      if (!given.has_view()) return whole;
      ASSIGN_OR_RETURN(BufferPart part, PartOf(whole, given.view()));
      *added.mutable_view() = given.view();
      return std::move(part.array);
    }
    if (given.has_step_number()) {
      call.add_arguments()->set_step_number(given.step_number());
      return FirstStepNumber(parameter, given.step_number(), prepared_.run.steps());
    }
    ASSIGN_OR_RETURN(const Scalar value, ToScalar(given, parameter.type));
    call.add_arguments()->set_bits(value.bits());
    return value;
  }

  // Adds a call, and moves its program out of `given`.
  absl::Status AddCall(v1::Call& given) {
    if (!given.has_program()) return Invalid("the call has no program");
    const v1::Variant& options = given.options();
    if (!options.backend().empty() || !options.target().empty() || !options.layout().empty() ||
        options.wide_offsets()) {
      return Invalid(
          "a job's backend, target, layout and wide_offsets follow from its buffers: leave them "
          "out");
    }
    ASSIGN_OR_RETURN(const ir::Program program, ir::FromProto(given.program()));
    const Signature& signature = program.signature;
    ASSIGN_OR_RETURN(const auto ordered, runtime::InParameterOrder(signature, given.arguments()));
    wire::Run::Call& call = *prepared_.run.add_calls();
    std::vector<Argument> arguments;
    for (ParameterId id = 0; id < ordered.size(); ++id) {
      const Parameter& parameter = signature.parameters[id];
      absl::StatusOr<Argument> argument = AddArgument(ordered[id], parameter, call);
      if (!argument.ok()) return Annotate(argument.status(), "'" + parameter.name + "'");
      arguments.push_back(*std::move(argument));
    }
    const std::vector<ParameterId> outputs = ir::Outputs(program);
    ASSIGN_OR_RETURN(arguments, runtime::Bind(signature, outputs, arguments));
    if (std::ranges::none_of(call.arguments(), &wire::Run::Argument::has_handle))
      return Invalid("the program takes no buffer");
    for (const ParameterId id : outputs) uses_[call.arguments(id).handle()] = Use::kJobWrites;

    auto compilation = std::make_unique<v1::CompileRequest>();
    *compilation->mutable_program() = std::move(*given.mutable_program());
    v1::Variant variant = options;
    variant.set_backend(device_.backend());
    variant.set_target(device_.target());
    *compilation->mutable_variant() = runtime::VariantFor(std::move(variant), signature, arguments);
    ASSIGN_OR_RETURN(CompileTask task, MakeCompileTask(std::move(compilation)));
    if (options.tuning().empty()) UseWinner(SizeClassOf(arguments), task);
    const auto equal = std::ranges::find(prepared_.compile_tasks, task.key, &CompileTask::key);
    call.set_artifact(equal - prepared_.compile_tasks.begin());
    if (equal == prepared_.compile_tasks.end()) prepared_.compile_tasks.push_back(std::move(task));
    return absl::OkStatus();
  }

  // Replaces the task by that of the recorded winner. A strict job does not need a winner's
  // artifact, and so uses it only if it is at hand.
  void UseWinner(int size_class, CompileTask& task) {
    const v1::TuningRecord record = tunings_.Find(task.key);
    const v1::TuningWinner* winner =
        FindWinner(record.winners(), device_.description(), size_class);
    if (winner == nullptr || winner->tuning() == kDefaultTuning) return;
    absl::StatusOr<CompileTask> tuned = WithTuning(task, winner->tuning());
    if (tuned.ok() && cached_only_ && !tunings_.IsCached(tuned->key))
      tuned = absl::NotFoundError("it is not in the cache");
    if (tuned.ok()) {
      task = *std::move(tuned);
    } else {
      Log(Severity::kWarning, {"tuning_fault", {{"key", task.key}}}, "a job runs ", task.label,
          " without its tuning: ", tuned.status().message());
    }
  }

  absl::Status AddLoop(const v1::CallLoop& given) {
    const auto& loops = prepared_.run.loops();
    const int least = loops.empty() ? 0 : loops.rbegin()->first_call() + loops.rbegin()->calls();
    if (given.first_call() < least || given.calls() < 1 ||
        given.calls() > prepared_.run.calls_size() - given.first_call()) {
      return Invalid(
          "it must have at least one of the job's calls, and only those after the calls "
          "of earlier loops");
    }
    if (given.trips() < 1 || given.trips() > kMaxTrips) {
      return Invalid("trips must be from 1 to ", kMaxTrips, ", not ", given.trips());
    }
    wire::Run::Loop& loop = *prepared_.run.add_loops();
    loop.set_first_call(given.first_call());
    loop.set_calls(given.calls());
    loop.set_trips(given.trips());
    RETURN_IF_ERROR(AddSwaps(given.swaps(), loop));
    return AddCondition(given.until_buffer_id(), loop);
  }

  // In this function and the next, `to` is the wire::Run or one of its loops.
  absl::Status AddSwaps(const google::protobuf::RepeatedPtrField<v1::BufferSwap>& swaps, auto& to) {
    swaps_ += swaps.size();
    if (swaps_ > kMaxSwaps) return Invalid("a job has at most ", kMaxSwaps, " swaps");
    for (const v1::BufferSwap& given : swaps) {
      ASSIGN_OR_RETURN(const int first, HandleOf(given.first_buffer_id()));
      ASSIGN_OR_RETURN(const int second, HandleOf(given.second_buffer_id()));
      if (first == second) return Invalid("cannot swap ", given.first_buffer_id(), " with itself");
      if (!HaveSameShape(BufferIn(first), BufferIn(second))) {
        return Invalid("cannot swap ", given.first_buffer_id(), " with ", given.second_buffer_id(),
                       ": their types or axes differ");
      }
      uses_[first] = uses_[second] = Use::kJobWrites;
      wire::Run::HandleSwap& swap = *to.add_swaps();
      swap.set_first(first);
      swap.set_second(second);
    }
    return absl::OkStatus();
  }

  absl::Status AddCondition(const std::string& id, auto& to) {
    if (id.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const int handle, HandleOf(id));
    if (BufferIn(handle).type() != v1::SCALAR_TYPE_BOOL || !BufferIn(handle).axes().empty()) {
      return Invalid("a condition takes a bool buffer without axes, which ", id, " is not");
    }
    if (uses_[handle] != Use::kJobWrites) return Invalid("no call writes the condition ", id);
    to.set_until_handle(handle);
    return absl::OkStatus();
  }

  absl::Status AddSeries(const v1::SubmitJobRequest& request) {
    const int count = request.series_buffer_ids_size();
    if (count > kMaxSeries) return Invalid("a job has at most ", kMaxSeries, " series");
    ASSIGN_OR_RETURN(const int64_t length,
                     Occasions("series_interval", request.series_interval(), request.steps()));
    if (count > 0 && length > kMaxSeriesValues / count) {
      return Invalid("a job records at most ", kMaxSeriesValues, " values, and not ", count,
                     " series of ", length, ": raise series_interval");
    }
    if (request.stop_if_not_finite() && count == 0) {
      return Invalid("stop_if_not_finite looks at the series, and the job has none");
    }
    prepared_.run.set_stop_if_not_finite(request.stop_if_not_finite());
    prepared_.run.set_series_interval(std::max<int64_t>(request.series_interval(), 1));
    prepared_.job.set_series_interval(prepared_.run.series_interval());
    for (const std::string& id : request.series_buffer_ids()) {
      ASSIGN_OR_RETURN(const int handle, HandleOf(id));
      if (!BufferIn(handle).axes().empty())
        return Invalid("a series takes a buffer without axes, and ", id, " has some");
      prepared_.run.add_series_handles(handle);
      v1::Job::Series& series = *prepared_.job.add_series();
      series.set_buffer_id(id);
      series.set_label(BufferIn(handle).label());
      series.set_type(BufferIn(handle).type());
      const std::string& name = series.label().empty() ? parameter_names_[handle] : series.label();
      prepared_.series_names.push_back(name.empty() ? id : name);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<v1::Buffer>> ListSnapshots(const v1::SubmitJobRequest& request) {
    const int count = request.snapshot_buffer_ids_size();
    ASSIGN_OR_RETURN(const int64_t rounds,
                     Occasions("snapshot_interval", request.snapshot_interval(), request.steps()));
    if (count > 0 && std::max<int64_t>(rounds, 1) > kMaxSnapshots / count) {
      return Invalid("a job takes at most ", kMaxSnapshots, " snapshots, and not ", rounds,
                     " of each of ", count, " buffers: raise snapshot_interval");
    }
    prepared_.run.set_snapshot_interval(std::max<int64_t>(request.snapshot_interval(), 1));
    for (const std::string& id : request.snapshot_buffer_ids()) {
      ASSIGN_OR_RETURN(const int handle, HandleOf(id));
      prepared_.run.add_snapshot_handles(handle);
    }
    std::vector<v1::Buffer> snapshots;
    for (int64_t i = 0; i < rounds * count; ++i) {
      v1::Buffer& copy =
          snapshots.emplace_back(BufferIn(prepared_.run.snapshot_handles(i % count)));
      copy.clear_expire_time();
      copy.set_label(absl::StrCat(copy.label().empty() ? copy.id() : copy.label(), " after step ",
                                  (i / count + 1) * prepared_.run.snapshot_interval()));
    }
    return snapshots;
  }

  Inventory& inventory_;
  Tunings& tunings_;
  const Owner owner_;
  bool cached_only_ = false;
  PreparedJob prepared_;
  // The device of the first buffer. All the others must be on it too.
  v1::Device device_;
  // The handle of each buffer id, and what the job does with each handle.
  std::map<std::string, int> handles_;
  std::vector<Use> uses_;
  // For each handle, the last parameter that takes it, if any.
  std::vector<std::string> parameter_names_;
  int64_t swaps_ = 0;
};

}  // namespace

absl::StatusOr<PreparedJob> PrepareJob(Inventory& inventory, Tunings& tunings, Owner owner,
                                       v1::SubmitJobRequest request) {
  return JobBuilder(inventory, tunings, owner).Build(request);
}

}  // namespace stencild::server
