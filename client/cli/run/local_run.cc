#include "client/cli/run/local_run.h"

#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "base/values/layout.h"
#include "base/values/step_values.h"
#include "client/cli/interruption.h"
#include "client/cli/run/progress_bar.h"
#include "client/elements.h"
#include "client/variant.h"
#include "ir/diagnostic.h"
#include "runtime/arguments.h"
#include "runtime/call_sequence.h"
#include "runtime/gpu/mirror.h"
#include "runtime/platform.h"

namespace stencild::cli {
namespace {

using runtime::GpuDevice;

// Returns null for the host. Requires: the stencil has been loaded, since its artifact may hold the
// driver.
absl::StatusOr<const GpuDevice*> DeviceFor(const std::string& backend) {
  const runtime::Platform* platform = runtime::FindPlatform(backend);
  if (platform == nullptr || platform->devices == nullptr) return nullptr;
  return platform->devices->open(std::nullopt);
}

// Chooses the layout to compile ahead, so that the files seldom need a second compilation.
Contiguous LikeliestLayout(const Signature& signature, const std::vector<Argument>& arguments) {
  return LayoutOf(signature, arguments) == DefaultLayout(signature, Contiguous::kHorizontal)
             ? Contiguous::kHorizontal
             : Contiguous::kVertical;
}

// No table changes during a run, so the runtime needs to read each only once.
void PromiseFixedTables(std::vector<Argument>& arguments) {
  for (Argument& argument : arguments) {
    if (auto* array = std::get_if<Array>(&argument)) array->contents_id = 1;
  }
}

// Takes the steps of an invocation. Each parameter is a handle of the sequence.
class LocalRun {
 public:
  // `device` is null unless the arguments will be on a GPU.
  LocalRun(Stencil& stencil, Invocation& invocation, const GpuDevice* device)
      : stencil_(stencil),
        invocation_(invocation),
        device_(device),
        sequence_(static_cast<int>(invocation.arguments.size())) {
    sequence_.AddCall([this] { return Call(); });
    for (const auto& [first, second] : invocation.swaps) sequence_.AddSwap(first, second);
    for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
      const int64_t interval = invocation.arguments[id].spec.history_interval;
      if (interval != 0) sequence_.AddRecording(interval, [this, id] { return Record(id); });
    }
    if (!invocation.times.empty()) {
      sequence_.AddRecording(invocation.SnapshotInterval(), [this] { return RecordTime(); });
    }
    if (invocation.control.until != kNone) {
      sequence_.AddRecording(1, [this] { return TestCondition(); });
    }
  }

  absl::Status Run(absl::Span<const Argument> arguments) {
    arguments_.assign(arguments.begin(), arguments.end());
    PromiseFixedTables(arguments_);
    ProgressBar bar;
    const absl::Time start = absl::Now();
    while (sequence_.steps() < invocation_.steps && !invocation_.condition_met && !stops_) {
      if (absl::Status status = sequence_.Step(); !status.ok()) {
        if (sequence_.steps() == 0) return status;
        return {status.code(),
                absl::StrCat(status.message(), "\n  this happened after ", sequence_.steps(),
                             " of ", invocation_.steps, " steps")};
      }
      const int64_t step = sequence_.steps();
      if (IsInterrupted()) {
        return absl::CancelledError(
            absl::StrCat("interrupted after ", step, " of ", invocation_.steps, " steps"));
      }
      if (step < invocation_.steps) bar.ShowSteps(step, invocation_.steps, start);
    }
    invocation_.EndAfter(sequence_.steps());
    return absl::OkStatus();
  }

  // Gives each output the array that the swaps have left it with. Requires: it is on the host.
  absl::Status AssignOutputs() {
    std::vector<std::pair<ParameterId, NpyArray>> moved;
    for (ParameterId id = 0; id < invocation_.arguments.size(); ++id) {
      if (sequence_.ArrayIn(id) == id || invocation_.arguments[id].spec.out.empty()) continue;
      ASSIGN_OR_RETURN(NpyArray array, NpyArray::CopyOf(HostView(id)));
      moved.emplace_back(id, std::move(array));
    }
    for (auto& [id, array] : moved) invocation_.arguments[id].array = std::move(array);
    return absl::OkStatus();
  }

 private:
  absl::Status Call() {
    std::vector<Argument> swapped;
    for (ParameterId id = 0; id < arguments_.size(); ++id) {
      swapped.push_back(arguments_[sequence_.ArrayIn(id)]);
      if (!invocation_.arguments[id].spec.counts_steps) continue;
      const Scalar first = std::get<Scalar>(swapped.back());
      swapped.back() =
          Cast(Cast(first, ScalarType::kI64).get<int64_t>() + sequence_.steps(), first.type());
    }
    return stencil_.Run(swapped);
  }

  Array HostView(ParameterId id) {
    return Transposed(invocation_.View(sequence_.ArrayIn(id)), invocation_.signature(),
                      invocation_.arguments[id].spec.axes);
  }

  // Makes the host's copy of a field current.
  absl::Status Fetch(ParameterId id) {
    std::string& host = invocation_.arguments[sequence_.ArrayIn(id)].array.bytes;
    if (host.empty() || device_ == nullptr) return absl::OkStatus();
    const auto& current = std::get<Array>(arguments_[sequence_.ArrayIn(id)]);
    return device_->Download(host.data(), current.data, std::ssize(host));
  }

  // Requires: the field has no dimensions, and has been fetched.
  Scalar ValueOf(ParameterId id) {
    const Array view = HostView(id);
    return Scalar::Load(view.type, view.data);
  }

  absl::Status Record(ParameterId id) {
    if (HostView(id).empty()) return absl::OkStatus();
    RETURN_IF_ERROR(Fetch(id));
    const Array record = invocation_.ViewRecord(id, sequence_.steps());
    PackElements(HostView(id), 0, CountElements(record), static_cast<char*>(record.data));
    stops_ |=
        invocation_.control.stop_if_not_finite && record.axes.empty() && !IsFinite(ValueOf(id));
    return absl::OkStatus();
  }

  absl::Status RecordTime() {
    RETURN_IF_ERROR(Fetch(invocation_.control.time));
    invocation_.times.push_back(ValueOf(invocation_.control.time));
    return absl::OkStatus();
  }

  absl::Status TestCondition() {
    RETURN_IF_ERROR(Fetch(invocation_.control.until));
    invocation_.condition_met = ValueOf(invocation_.control.until).get<bool>();
    return absl::OkStatus();
  }

  Stencil& stencil_;
  Invocation& invocation_;
  const GpuDevice* device_;
  runtime::CallSequence sequence_;
  // The arguments before the first swap, in the memory of the device that runs the steps.
  std::vector<Argument> arguments_;
  // Whether a series has stopped being finite, and that ends the run.
  bool stops_ = false;
};

}  // namespace

absl::StatusOr<CompileReceipt> RunLocally(std::shared_ptr<Connection> connection,
                                          CompileOptions options, Invocation& invocation) {
  const std::vector<Argument> arguments = invocation.Arguments();
  options.contiguous = LikeliestLayout(invocation.signature(), arguments);
  ASSIGN_OR_RETURN(const auto stencil,
                   Stencil::Compile(std::move(connection), invocation.program, options));
  ASSIGN_OR_RETURN(const GpuDevice* device, DeviceFor(options.backend));

  DeferInterruptions();
  LocalRun local(*stencil, invocation, device);
  const auto run = [&](absl::Span<const Argument> copies) { return local.Run(copies); };
  RETURN_IF_ERROR(device == nullptr ? run(arguments)
                                    : runtime::WithDeviceCopies(*device, arguments, run));
  RETURN_IF_ERROR(local.AssignOutputs());
  return stencil->receipt();
}

absl::StatusOr<tuning::Report> TuneLocally(const std::shared_ptr<Connection>& connection,
                                           CompileOptions options, Invocation& invocation,
                                           absl::Duration limit, tuning::Observer observe) {
  const Signature& signature = invocation.signature();
  ASSIGN_OR_RETURN(
      const std::vector<Argument> arguments,
      runtime::Bind(signature, ir::Outputs(invocation.program), invocation.Arguments()));
  options.contiguous = LikeliestLayout(signature, arguments);
  // The winner belongs to the variant that RunLocally() would run.
  ASSIGN_OR_RETURN(v1::Variant variant, ToVariant(options, signature));
  ASSIGN_OR_RETURN(auto untuned,
                   TuningClient(*connection, invocation.program, variant).CompileWith(""));
  if (untuned.artifact.has_program()) return tuning::DescribeOwnDevice(options.backend).status();
  ASSIGN_OR_RETURN(const auto executable, runtime::Executable::Load(std::move(untuned.artifact)));
  if (!executable->Accepts(arguments)) variant = runtime::VariantFor(variant, signature, arguments);
  ASSIGN_OR_RETURN(const GpuDevice* device, DeviceFor(options.backend));

  tuning::Report report;
  const auto tune = [&](absl::Span<const Argument> placed) -> absl::Status {
    std::vector<Argument> fixed(placed.begin(), placed.end());
    PromiseFixedTables(fixed);
    ASSIGN_OR_RETURN(report, tuning::TuneHere(*connection, invocation.program, variant, fixed, {},
                                              limit, observe));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ir::Diagnose(
      invocation.program,
      device == nullptr ? tune(arguments) : runtime::WithDeviceCopies(*device, arguments, tune)));
  return report;
}

}  // namespace stencild::cli
