#include "client/tuning/job_trials.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/sha256.h"
#include "base/status.h"
#include "client/tuning/output_copies.h"
#include "client/variant.h"
#include "rpc/winners.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"
#include "stencild/client/jobs.h"

namespace stencild::tuning {
namespace {

// A job has enough steps to last this long, because its first step takes longer than the others.
constexpr absl::Duration kShortestJob = absl::Milliseconds(40);
constexpr int64_t kMostSteps = 1000;

// Returns the place of the id of the buffer that a parameter is given, or null.
template <typename Call>
auto* BufferIdOf(Call& call, const std::string& parameter) {
  if (const auto view = call.views.find(parameter); view != call.views.end())
    return &view->second.buffer_id;
  const auto given = call.arguments.find(parameter);
  return std::get_if<std::string>(given != call.arguments.end() ? &given->second : nullptr);
}

Array DenseView(const Buffer& buffer, void* data) {
  Array array = {.data = data, .type = buffer.type};
  array.axes.resize(buffer.axes.size());
  int64_t stride = 1;
  for (size_t i = buffer.axes.size(); i-- > 0; stride *= buffer.axes[i].size) {
    array.axes[i] = {buffer.axes[i].name, buffer.axes[i].start, buffer.axes[i].size, stride};
  }
  return array;
}

absl::StatusOr<Array> WithAxesOf(const BufferView& view, Array whole) {
  const auto all = whole.axes;
  whole.axes.clear();
  for (const auto& [source, start, size] : view.axes) {
    if (source && (*source < 0 || *source >= all.size()))
      return Invalid("a view runs along an axis that its buffer lacks");
    whole.axes.push_back(
        {.start = start, .size = size, .stride = source ? all[*source].stride : 0});
  }
  return whole;
}

// The variant that the daemon compiles for a call, and the device and size class of its winner.
struct Placement {
  v1::Variant variant;
  v1::TuningWinner winner;
};

absl::StatusOr<Placement> Place(JobClient& jobs, const JobCall& call) {
  const Signature& signature = call.program.signature;
  // Bind() checks the address of an array, but never reads from it.
  static uint64_t stand_in = 0;
  std::map<std::string, Buffer> buffers;
  std::vector<Argument> arguments;
  for (const Parameter& parameter : signature.parameters) {
    arguments.emplace_back(Scalar::FromBits(parameter.type, 0));
    if (parameter.kind == ParameterKind::kScalar) continue;
    const std::string* id = BufferIdOf(call, parameter.name);
    if (id == nullptr) return Invalid("'", parameter.name, "' needs a buffer");
    ASSIGN_OR_RETURN(buffers[parameter.name], jobs.GetBuffer(*id));
    arguments.back() = DenseView(buffers[parameter.name], &stand_in);
    if (const auto view = call.views.find(parameter.name); view != call.views.end()) {
      ASSIGN_OR_RETURN(arguments.back(),
                       WithAxesOf(view->second, std::get<Array>(arguments.back())));
    }
  }
  if (buffers.empty()) return Invalid("the program takes no buffer");
  ASSIGN_OR_RETURN(arguments, runtime::Bind(signature, ir::Outputs(call.program), arguments));

  ASSIGN_OR_RETURN(const DeviceListing listing, jobs.ListDevices());
  const std::string& device_id = buffers.begin()->second.device_id;
  const auto device = std::ranges::find(listing.devices, device_id, &Device::id);
  if (device == listing.devices.end())
    return absl::NotFoundError("the daemon has no device " + device_id);
  Placement placement = {CodeOptions(call.options)};
  placement.variant.set_backend(device->backend);
  placement.variant.set_target(device->target);
  placement.variant = runtime::VariantFor(placement.variant, signature, arguments);
  placement.winner.set_device(device->description);
  placement.winner.set_size_class(SizeClassOf(arguments));
  return placement;
}

absl::StatusOr<bool> HasWinner(const std::shared_ptr<Connection>& connection, const JobCall& call) {
  JobClient jobs(connection);
  ASSIGN_OR_RETURN(const Placement placement, Place(jobs, call));
  ASSIGN_OR_RETURN(const v1::CompileResponse untuned,
                   TuningClient(*connection, call.program, placement.variant).Compile());
  return FindWinner(untuned.winners(), placement.winner.device(), placement.winner.size_class()) !=
         nullptr;
}

class JobTrials final : public Trials {
 public:
  JobTrials(JobClient& jobs, TuningClient& client, const JobCall& call)
      : jobs_(jobs), client_(client), request_{.calls = {call}, .label = "tuning"} {
    request_.calls[0].options.tune_seconds = 0;
  }
  JobTrials(const JobTrials&) = delete;
  JobTrials& operator=(const JobTrials&) = delete;

  // A copy that cannot be deleted now expires later.
  ~JobTrials() override {
    for (const auto& [id, output] : outputs_) jobs_.DeleteBuffer(output.copy.id).IgnoreError();
  }

  // Makes the call use copies of the buffers that it writes.
  absl::Status CopyOutputs() {
    JobCall& call = request_.calls[0];
    const std::vector<Parameter>& parameters = call.program.signature.parameters;
    for (const ParameterId id : ir::Outputs(call.program)) {
      const std::string& original = *BufferIdOf(call, parameters[id].name);
      if (outputs_.contains(original)) continue;
      ASSIGN_OR_RETURN(Buffer buffer, jobs_.GetBuffer(original));
      ASSIGN_OR_RETURN(std::string contents, Download(buffer));
      buffer.label = "a copy for tuning";
      ASSIGN_OR_RETURN(Buffer copy, jobs_.CreateBuffer(buffer));
      outputs_[original] = {std::move(copy), std::move(contents)};
    }
    for (ParameterId id = 0; id < parameters.size(); ++id) {
      std::string* buffer_id = BufferIdOf(call, parameters[id].name);
      if (buffer_id == nullptr || !outputs_.contains(*buffer_id)) continue;
      Output& output = outputs_.at(*buffer_id);
      output.is_read |= Reads(call.program, id);
      *buffer_id = output.copy.id;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Prepare(const std::string& tuning) override {
    ASSIGN_OR_RETURN(const TuningClient::Scheduled scheduled, client_.CompileWith(tuning));
    return FingerprintOf(scheduled.artifact);
  }

  absl::StatusOr<absl::Duration> Time(const std::string& tuning) override {
    // A field that the program updates would otherwise drift from job to job.
    for (auto& [id, output] : outputs_) {
      if (output.is_read) RETURN_IF_ERROR(Reset(output));
    }
    ASSIGN_OR_RETURN(const absl::Duration time, RunJob(tuning, steps_));
    return time / steps_;
  }

  absl::StatusOr<std::string> DigestOfOutputs(const std::string& tuning) override {
    for (auto& [id, output] : outputs_) RETURN_IF_ERROR(Reset(output));
    ASSIGN_OR_RETURN(const absl::Duration time, RunJob(tuning, 1));
    if (tuning == kDefaultTuning) {
      steps_ =
          std::clamp<int64_t>(kShortestJob / std::max(time, absl::Microseconds(1)), 2, kMostSteps);
    }
    std::string digests;
    for (const auto& [id, output] : outputs_) {
      ASSIGN_OR_RETURN(const std::string contents, Download(output.copy));
      digests += Sha256(contents);
    }
    return digests;
  }

 private:
  struct Output {
    Buffer copy;
    std::string original_contents;
    bool is_read = false;
  };

  absl::StatusOr<std::string> Download(const Buffer& buffer) {
    std::string contents(buffer.size_bytes, 0);
    RETURN_IF_ERROR(jobs_.Download(buffer, DenseView(buffer, contents.data())));
    return contents;
  }

  absl::Status Reset(Output& output) {
    return jobs_.Upload(output.copy, DenseView(output.copy, output.original_contents.data()));
  }

  absl::StatusOr<absl::Duration> RunJob(const std::string& tuning, int64_t steps) {
    request_.calls[0].options.tuning = tuning;
    request_.steps = steps;
    ASSIGN_OR_RETURN(const Job job, jobs_.Run(request_));
    RETURN_IF_ERROR(job.error);
    return job.step_duration;
  }

  JobClient& jobs_;
  TuningClient& client_;
  JobRequest request_;
  // The key is the id of the original buffer.
  std::map<std::string, Output> outputs_;
  int64_t steps_ = 1;
};

}  // namespace

absl::StatusOr<Report> TuneAsJobs(const std::shared_ptr<Connection>& connection,
                                  const JobCall& call, absl::Duration limit, Observer observe) {
  JobClient jobs(connection);
  ASSIGN_OR_RETURN(const Placement placement, Place(jobs, call));
  TuningClient client(*connection, call.program, placement.variant);
  JobTrials trials(jobs, client, call);
  RETURN_IF_ERROR(trials.CopyOutputs());
  return Tune(client, trials, HardwareOf(placement.variant.backend()), placement.winner, limit,
              observe);
}

absl::StatusOr<std::string> TuneIfUntuned(const std::shared_ptr<Connection>& connection,
                                          const JobCall& call) {
  // If this fails, so does the search, which then reports the cause.
  if (HasWinner(connection, call).value_or(false)) return "";
  return TuneAndLog(call.program.name, call.options, [&](absl::Duration limit, Observer observe) {
    return TuneAsJobs(connection, call, limit, observe);
  });
}

}  // namespace stencild::tuning
