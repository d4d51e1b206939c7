#include "client/job_messages.h"

#include <algorithm>

#include "base/status.h"
#include "base/values/access_error.h"
#include "base/values/arithmetic.h"
#include "client/variant.h"
#include "ir/proto.h"
#include "proto/conversions.h"

namespace stencild {
namespace {

absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

v1::Call::Argument ToArgument(const std::string& buffer_id) {
  v1::Call::Argument message;
  message.set_buffer_id(buffer_id);
  return message;
}

v1::Call::Argument ToArgument(Scalar number) {
  v1::Call::Argument message;
  if (number.type() == ScalarType::kBool) {
    message.set_boolean(number.get<bool>());
  } else if (IsFloat(number.type())) {
    message.set_real(ToDouble(number));
  } else if (IsSignedInteger(number.type())) {
    message.set_integer(Cast(number, ScalarType::kI64).get<int64_t>());
  } else {
    message.set_unsigned_integer(number.bits());
  }
  return message;
}

v1::Call::Argument ToArgument(const BufferView& view) {
  v1::Call::Argument message;
  message.mutable_view()->set_buffer_id(view.buffer_id);
  message.mutable_view()->mutable_corner()->Assign(view.corner.begin(), view.corner.end());
  for (const auto& [source, start, size] : view.axes) {
    v1::BufferView::Axis& axis = *message.mutable_view()->add_axes();
    if (source) axis.set_source(*source);
    axis.set_start(start);
    axis.set_size(size);
  }
  return message;
}

v1::Call ToCall(const JobCall& call) {
  v1::Call message;
  *message.mutable_program() = ir::ToProto(call.program);
  for (const auto& [name, argument] : call.arguments) {
    (*message.mutable_arguments())[name] =
        std::visit([](const auto& value) { return ToArgument(value); }, argument);
  }
  for (const auto& [name, view] : call.views)
    (*message.mutable_arguments())[name] = ToArgument(view);
  for (const auto& [name, first] : call.step_numbers) {
    (*message.mutable_arguments())[name].set_step_number(first);
  }
  *message.mutable_options() = CodeOptions(call.options);
  return message;
}

// `message` is a request or one of its loops.
void AddSwaps(const std::vector<std::pair<std::string, std::string>>& swaps, auto& message) {
  for (const auto& [first, second] : swaps) {
    v1::BufferSwap& swap = *message.add_swaps();
    swap.set_first_buffer_id(first);
    swap.set_second_buffer_id(second);
  }
}

v1::CallLoop ToLoop(const JobLoop& loop) {
  v1::CallLoop message;
  message.set_first_call(loop.first_call);
  message.set_calls(loop.calls);
  message.set_trips(loop.trips);
  AddSwaps(loop.swaps, message);
  message.set_until_buffer_id(loop.until);
  return message;
}

absl::Status ErrorOf(const v1::Job::Error& error) {
  absl::Status status(static_cast<absl::StatusCode>(error.code()), error.message());
  if (!error.has_node()) return status;
  return Blame(status, {error.node(), error.whole_statement()});
}

absl::Status Extend(const v1::Job::Series& message, Series& series) {
  series.buffer_id = message.buffer_id();
  series.label = message.label();
  ASSIGN_OR_RETURN(series.type, FromProto(message.type()));
  const auto append = [&](const auto& values) {
    for (const auto value : values) series.values.push_back(Cast(value, series.type));
  };
  append(message.reals());
  append(message.integers());
  append(message.unsigned_integers());
  return absl::OkStatus();
}

}  // namespace

v1::Buffer ToProto(const BufferSpec& spec) {
  v1::Buffer message;
  message.set_type(ToProto(spec.type));
  for (const BufferAxis& axis : spec.axes) {
    v1::Buffer::Axis& added = *message.add_axes();
    added.set_name(axis.name);
    added.set_start(axis.start);
    added.set_size(axis.size);
  }
  message.set_device_id(spec.device_id);
  message.set_label(spec.label);
  message.mutable_array_order()->Assign(spec.array_order.begin(), spec.array_order.end());
  return message;
}

v1::SubmitJobRequest ToProto(const JobRequest& request) {
  v1::SubmitJobRequest message;
  for (const JobCall& call : request.calls) *message.add_calls() = ToCall(call);
  message.set_steps(request.steps);
  for (const JobLoop& loop : request.loops) *message.add_loops() = ToLoop(loop);
  AddSwaps(request.swaps, message);
  message.set_until_buffer_id(request.until);
  message.set_stop_if_not_finite(request.stop_if_not_finite);
  for (const std::string& id : request.series) message.add_series_buffer_ids(id);
  message.set_series_interval(request.series_interval);
  for (const std::string& id : request.snapshots) message.add_snapshot_buffer_ids(id);
  message.set_snapshot_interval(request.snapshot_interval);
  if (request.timeout && *request.timeout != absl::InfiniteDuration()) {
    absl::Duration rest;
    message.mutable_timeout()->set_seconds(
        absl::IDivDuration(*request.timeout, absl::Seconds(1), &rest));
    message.mutable_timeout()->set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(rest)));
  }
  message.set_label(request.label);
  message.set_request_id(request.request_id);
  return message;
}

DeviceListing FromProto(const v1::ListDevicesResponse& message) {
  DeviceListing listing = {.no_gpu_reason = message.no_gpu_reason(),
                           .no_sycl_reason = message.no_sycl_reason()};
  for (const v1::Device& device : message.devices()) {
    listing.devices.push_back({device.id(), device.description(), device.backend(), device.target(),
                               device.capacity_bytes(), device.used_bytes(), device.queued_jobs(),
                               device.running_jobs()});
  }
  return listing;
}

absl::StatusOr<Buffer> FromProto(const v1::Buffer& message) {
  Buffer buffer;
  ASSIGN_OR_RETURN(buffer.type, FromProto(message.type()));
  for (const v1::Buffer::Axis& axis : message.axes()) {
    buffer.axes.push_back({axis.name(), axis.start(), axis.size()});
  }
  buffer.device_id = message.device_id();
  buffer.label = message.label();
  buffer.array_order.assign(message.array_order().begin(), message.array_order().end());
  buffer.id = message.id();
  buffer.size_bytes = message.size_bytes();
  if (message.state() == v1::Buffer::LOST) buffer.loss = message.loss();
  if (message.has_expire_time()) buffer.expire_time = TimeOf(message.expire_time());
  return buffer;
}

absl::StatusOr<Job> FromProto(const v1::Job& message) {
  Job job;
  RETURN_IF_ERROR(Update(message, job));
  return job;
}

absl::Status Update(const v1::Job& message, Job& job) {
  job.id = message.id();
  job.label = message.label();
  job.device_id = message.device_id();
  if (message.has_user_id()) job.user_id = message.user_id();
  job.user_name = message.user_name();
  job.state = static_cast<JobState>(message.state());
  job.error = ErrorOf(message.error());
  if (message.error().has_call()) job.failed_call = message.error().call();
  job.steps = message.steps();
  job.completed_steps = message.completed_steps();
  job.condition_met = message.condition_met();
  if (message.has_not_finite()) {
    job.not_finite = {message.not_finite().step(), message.not_finite().name()};
  }
  job.create_time = TimeOf(message.create_time());
  if (message.has_start_time()) job.start_time = TimeOf(message.start_time());
  if (message.has_end_time()) job.end_time = TimeOf(message.end_time());
  job.step_duration = absl::Seconds(message.step_duration().seconds()) +
                      absl::Nanoseconds(message.step_duration().nanos());
  job.series.resize(std::max<size_t>(job.series.size(), message.series_size()));
  for (int i = 0; i < message.series_size(); ++i) {
    RETURN_IF_ERROR(Extend(message.series(i), job.series[i]));
  }
  job.series_interval = std::max<int64_t>(message.series_interval(), 1);
  for (const v1::Job::Snapshot& snapshot : message.snapshots()) {
    job.snapshots.push_back({snapshot.step(), snapshot.source_buffer_id(), snapshot.buffer_id()});
  }
  return absl::OkStatus();
}

}  // namespace stencild
