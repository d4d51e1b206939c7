#include "client/cli/run/remote_trials.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/sha256.h"
#include "base/status.h"
#include "client/cli/interruption.h"
#include "client/cli/run/device_choice.h"
#include "client/cli/run/remote_run.h"
#include "client/variant.h"
#include "proto/conversions.h"
#include "rpc/winners.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"

namespace stencild::cli {
namespace {

// A job has enough steps to last this long, because its first step takes longer than the others.
constexpr absl::Duration kShortestJob = absl::Milliseconds(40);
constexpr int64_t kMostSteps = 1000;

class RemoteTrials final : public tuning::Trials {
 public:
  RemoteTrials(JobClient& jobs, TuningClient& client, Invocation& invocation,
               const CompileOptions& options)
      : jobs_(jobs),
        client_(client),
        invocation_(invocation),
        outputs_(ir::Outputs(invocation.program)),
        request_{.calls = {{.program = invocation.program, .options = options}},
                 .label = "tuning"} {}
  RemoteTrials(const RemoteTrials&) = delete;
  RemoteTrials& operator=(const RemoteTrials&) = delete;

  ~RemoteTrials() override {
    for (const auto& [id, buffer] : buffers_) {
      const absl::Status status = jobs_.DeleteBuffer(buffer.id);
      if (absl::IsUnavailable(status)) break;
      if (!status.ok())
        absl::FPrintF(stderr, "stencilctl: a buffer is left: %s\n", status.message());
    }
  }

  // Returns arguments with the layout of the buffers. Their elements must not be read.
  absl::StatusOr<std::vector<Argument>> CreateBuffers(const Device& device) {
    const Signature& signature = invocation_.signature();
    std::vector<Argument> arguments = invocation_.Arguments();
    for (ParameterId id = 0; id < arguments.size(); ++id) {
      const std::string& name = signature.parameters[id].name;
      if (const auto* scalar = std::get_if<Scalar>(&arguments[id])) {
        request_.calls[0].arguments[name] = *scalar;
        continue;
      }
      const Array view = invocation_.View(id);
      ASSIGN_OR_RETURN(Buffer buffer,
                       jobs_.CreateBuffer(SpecOfBuffer(device, invocation_, id), view, GoesOn));
      const Buffer& made = buffers_[id] = std::move(buffer);
      request_.calls[0].arguments[name] = made.id;
      Array dense = view;
      int64_t stride = 1;
      for (size_t i = made.axes.size(); i-- > 0; stride *= made.axes[i].size) {
        dense.axes[i] = {made.axes[i].name, made.axes[i].start, made.axes[i].size, stride};
      }
      arguments[id] = dense;
    }
    return runtime::Bind(signature, outputs_, arguments);
  }

  absl::StatusOr<std::string> Prepare(const std::string& tuning) override {
    ASSIGN_OR_RETURN(const TuningClient::Scheduled scheduled, client_.CompileWith(tuning));
    return FingerprintOf(scheduled.artifact);
  }

  absl::StatusOr<absl::Duration> Time(const std::string& tuning) override {
    // A field that the program updates would otherwise drift from job to job.
    for (const ParameterId id : outputs_) {
      if (IsRead(id)) RETURN_IF_ERROR(Reset(id));
    }
    ASSIGN_OR_RETURN(const absl::Duration time, RunJob(tuning, steps_));
    return time / steps_;
  }

  absl::StatusOr<std::string> DigestOfOutputs(const std::string& tuning) override {
    for (const ParameterId id : outputs_) RETURN_IF_ERROR(Reset(id));
    ASSIGN_OR_RETURN(const absl::Duration time, RunJob(tuning, 1));
    if (tuning == kDefaultTuning) {
      steps_ =
          std::clamp<int64_t>(kShortestJob / std::max(time, absl::Microseconds(1)), 2, kMostSteps);
    }
    std::string digests;
    for (const ParameterId id : outputs_) {
      std::string bytes(invocation_.Bytes(id).size(), 0);
      Array view = invocation_.View(id);
      view.data = bytes.data();
      RETURN_IF_ERROR(jobs_.Download(buffers_.at(id), view, GoesOn));
      digests += Sha256(bytes);
    }
    return digests;
  }

 private:
  static bool GoesOn(int64_t /*bytes*/) { return !IsInterrupted(); }

  bool IsRead(ParameterId id) const {
    return std::ranges::any_of(invocation_.program.nodes, [&](const ir::Node& node) {
      return node.kind == ir::NodeKind::kParameter && node.parameter == id;
    });
  }

  absl::Status Reset(ParameterId id) {
    return jobs_.Upload(buffers_.at(id), invocation_.View(id), GoesOn);
  }

  absl::StatusOr<absl::Duration> RunJob(const std::string& tuning, int64_t steps) {
    request_.calls[0].options.tuning = tuning;
    request_.steps = steps;
    ASSIGN_OR_RETURN(const Job job,
                     jobs_.Run(request_, [](const Job&) { return !IsInterrupted(); }));
    RETURN_IF_ERROR(FailureOf(job));
    return job.step_duration;
  }

  JobClient& jobs_;
  TuningClient& client_;
  Invocation& invocation_;
  const std::vector<ParameterId> outputs_;
  JobRequest request_;
  std::map<ParameterId, Buffer> buffers_;
  int64_t steps_ = 1;
};

}  // namespace

absl::StatusOr<tuning::Report> TuneRemotely(const std::shared_ptr<Connection>& connection,
                                            const CompileOptions& options,
                                            const std::string& device_id, Invocation& invocation,
                                            absl::Duration limit, tuning::Observer observe) {
  JobClient jobs(connection);
  int64_t bytes = 0;
  for (ParameterId id = 0; id < invocation.arguments.size(); ++id)
    bytes += std::ssize(invocation.Bytes(id));
  ASSIGN_OR_RETURN(const Device chosen, ChooseDevice(jobs, device_id, options.backend, bytes));
  ASSIGN_OR_RETURN(const DeviceListing listing, jobs.ListDevices());
  const auto device = std::ranges::find(listing.devices, chosen.id, &Device::id);
  if (device == listing.devices.end())
    return absl::UnavailableError("the daemon has lost its device " + chosen.id);

  v1::Variant variant = CodeOptions(options);
  variant.set_backend(device->backend);
  variant.set_target(device->target);
  TuningClient client(*connection, invocation.program, variant);
  RemoteTrials trials(jobs, client, invocation, options);
  ASSIGN_OR_RETURN(const std::vector<Argument> arguments, trials.CreateBuffers(*device));
  variant = runtime::VariantFor(variant, invocation.signature(), arguments);

  v1::TuningWinner place;
  place.set_device(device->description);
  place.set_size_class(SizeClassOf(arguments));
  return tuning::Tune(client, trials, tuning::HardwareOf(device->backend), std::move(place), limit,
                      observe);
}

}  // namespace stencild::cli
