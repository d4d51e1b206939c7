#include "server/jobs/worker/stepper.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "proto/conversions.h"
#include "runtime/arguments.h"
#include "runtime/executable.h"
#include "server/jobs/buffers/buffer_view.h"
#include "server/jobs/job_error.h"

namespace stencild::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kBatchDuration = std::chrono::milliseconds(100);
constexpr int64_t kMaxBatchSteps = 4096;
// The host learns how long a GPU's steps take only after a batch, so it grows them with care.
constexpr int64_t kMaxBatchGrowth = 16;

constexpr int64_t kSeriesValueBytes = sizeof(uint64_t);

struct Program {
  Signature signature;
  std::vector<ParameterId> outputs;
  bool checks_reads = false;
  std::unique_ptr<runtime::Executable> executable;
};

absl::StatusOr<Program> LoadProgram(const std::string& bytes) {
  ASSIGN_OR_RETURN(v1::Artifact artifact, runtime::ParseArtifact(bytes));
  Program program = {.outputs = {artifact.outputs().begin(), artifact.outputs().end()},
                     .checks_reads = artifact.variant().check_reads()};
  ASSIGN_OR_RETURN(program.signature, FromProto(artifact.signature()));
  ASSIGN_OR_RETURN(program.executable, runtime::Executable::Load(std::move(artifact)));
  return program;
}

class Stepper {
 public:
  Stepper(const wire::Run& run, const Memory& memory, Storages& storages)
      : run_(run), memory_(memory), storages_(storages) {}

  // Takes all that the steps need, so that a lack of memory shows before anything is written.
  absl::Status Prepare() {
    for (const wire::Run::Slot& slot : run_.slots()) {
      ASSIGN_OR_RETURN(slots_.emplace_back(), storages_.Find(slot.storage()));
    }
    for (const std::string& artifact : run_.artifacts()) {
      ASSIGN_OR_RETURN(programs_.emplace_back(), LoadProgram(artifact));
    }
    for (const wire::Run::Call& call : run_.calls()) {
      ASSIGN_OR_RETURN(arguments_.emplace_back(), Bind(call));
    }
    for (int i = 0; i < run_.snapshot_storages_size(); ++i) {
      ASSIGN_OR_RETURN(snapshots_.emplace_back(), Storage::Allocate(memory_, SourceOf(i).bytes));
    }
    const int64_t rows = std::min(run_.steps() / run_.series_interval(), kMaxBatchSteps);
    ASSIGN_OR_RETURN(
        series_, Storage::Allocate(memory_, rows * run_.series_slots_size() * kSeriesValueBytes));
    return absl::OkStatus();
  }

  absl::StatusOr<wire::Progress> Run(absl::FunctionRef<bool(const wire::Progress&)> report) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_report = start;
    for (int64_t batch = 1;;) {
      const Clock::time_point batch_start = Clock::now();
      const int64_t first = steps_;
      RETURN_IF_ERROR(
          Enqueue(std::min(batch, run_.steps() - steps_), batch_start + kBatchDuration));
      RETURN_IF_ERROR(Collect());
      const Clock::time_point now = Clock::now();
      progress_.set_nanoseconds(std::chrono::nanoseconds(now - start).count());
      if (steps_ == run_.steps() || progress_.has_error()) break;
      if (now - last_report >= kBatchDuration / 2) {
        const bool go_on = report(progress_);
        progress_.clear_series();
        last_report = now;
        if (!go_on) break;
      }
      const int64_t fitting =
          kBatchDuration * (steps_ - first) / (now - batch_start + Clock::duration(1));
      batch = std::clamp<int64_t>(fitting, 1, std::min(batch * kMaxBatchGrowth, kMaxBatchSteps));
    }
    progress_.set_last(true);
    return std::move(progress_);
  }

 private:
  absl::StatusOr<std::vector<Argument>> Bind(const wire::Run::Call& call) const {
    const Program& program = programs_[call.artifact()];
    std::vector<Argument> arguments;
    for (const wire::Run::Argument& argument : call.arguments()) {
      if (const int slot = argument.slot(); argument.has_slot()) {
        arguments.emplace_back(ViewOf(run_.slots(slot).buffer(), slots_[slot]->block.get()));
      } else {
        const ScalarType type = program.signature.parameters[arguments.size()].type;
        arguments.emplace_back(Scalar::FromBits(type, argument.bits()));
      }
    }
    ASSIGN_OR_RETURN(arguments, runtime::Bind(program.signature, program.outputs, arguments));
    if (!program.executable->Accepts(arguments)) {
      return absl::InternalError("a program was compiled for other buffers");
    }
    return arguments;
  }

  const Storage& SourceOf(int snapshot) const {
    return *slots_[run_.snapshot_slots(snapshot % run_.snapshot_slots_size())];
  }

  // Takes up to `count` steps, and at least one, without waiting for the device.
  absl::Status Enqueue(int64_t count, Clock::time_point until) {
    do {
      for (int call = 0; call < run_.calls_size(); ++call) {
        if (const absl::Status status = MakeCall(call); !status.ok()) {
          NoteFailure(call, status);
          return absl::OkStatus();
        }
      }
      for (const wire::Run::SlotSwap& swap : run_.swaps()) {
        std::swap(*slots_[swap.first()], *slots_[swap.second()]);
      }
      ++steps_;
      // The step has written, so the job's buffers would be in doubt if the worker went on.
      if (const absl::Status status = Record(); !status.ok()) {
        return absl::InternalError(status.message());
      }
    } while (--count > 0 && Clock::now() < until);
    return absl::OkStatus();
  }

  absl::Status MakeCall(int index) {
    const wire::Run::Call& call = run_.calls(index);
    std::vector<Argument>& arguments = arguments_[index];
    for (ParameterId id = 0; id < arguments.size(); ++id) {
      if (auto* array = std::get_if<Array>(&arguments[id])) {
        const Storage& storage = *slots_[call.arguments(id).slot()];
        array->data = storage.block.get();
        array->contents_id = storage.contents_id;
      }
    }
    const Program& program = programs_[call.artifact()];
    RETURN_IF_ERROR(program.executable->Run(arguments, memory_.stream()));
    for (const ParameterId id : program.outputs) slots_[call.arguments(id).slot()]->NoteWrite();
    return absl::OkStatus();
  }

  void NoteFailure(int failed, const absl::Status& status) {
    *progress_.mutable_error() = ToJobError(status, failed);
    // A call that is refused writes nothing. But the checking mode finds its faults afterwards, and
    // a GPU may run out of memory between two kernels.
    const bool was_refused = absl::IsOutOfRange(status)
                                 ? !programs_[run_.calls(failed).artifact()].checks_reads
                                 : absl::IsInvalidArgument(status) || memory_.is_host();
    for (int index = 0; index < failed + (was_refused ? 0 : 1); ++index) {
      const wire::Run::Call& call = run_.calls(index);
      for (const ParameterId id : programs_[call.artifact()].outputs) {
        progress_.add_spoiled_slots(call.arguments(id).slot());
      }
    }
  }

  // Copies what is due after this step, within the device.
  absl::Status Record() {
    if (!run_.series_slots().empty() && steps_ % run_.series_interval() == 0) {
      for (const int slot : run_.series_slots()) {
        // A place always gets the same series, so the bytes beyond a short value stay zero.
        char* place = series_->block.get() + unfetched_values_++ * kSeriesValueBytes;
        RETURN_IF_ERROR(memory_.Copy(place, slots_[slot]->block.get(), slots_[slot]->bytes));
      }
    }
    if (!run_.snapshot_slots().empty() && steps_ % run_.snapshot_interval() == 0) {
      for (int i = 0; i < run_.snapshot_slots_size(); ++i, ++snapshots_taken_) {
        const Storage& source = SourceOf(snapshots_taken_);
        std::shared_ptr<Storage> copy = std::move(snapshots_[snapshots_taken_]);
        if (source.bytes > 0) {
          RETURN_IF_ERROR(memory_.Copy(copy->block.get(), source.block.get(), source.bytes));
        }
        storages_.Add(run_.snapshot_storages(snapshots_taken_), std::move(copy));
      }
    }
    return absl::OkStatus();
  }

  // Waits for the device, and adds what it has done to the progress.
  absl::Status Collect() {
    absl::Status status = memory_.Synchronize();
    if (const int count = std::exchange(unfetched_values_, 0); status.ok() && count > 0) {
      auto& values = *progress_.mutable_series();
      values.Resize(values.size() + count, 0);
      status = memory_.Download(&*(values.end() - count), series_->block.get(),
                                count * kSeriesValueBytes);
    }
    progress_.set_completed_steps(steps_);
    return status.ok() ? status : absl::InternalError(status.message());
  }

  const wire::Run& run_;
  const Memory& memory_;
  Storages& storages_;

  std::vector<std::shared_ptr<Storage>> slots_;
  std::vector<Program> programs_;
  // For each call. Swaps change no more of them than the addresses.
  std::vector<std::vector<Argument>> arguments_;
  // Those that are still to be taken are not yet in `storages_`, and so go with the job.
  std::vector<std::shared_ptr<Storage>> snapshots_;
  int snapshots_taken_ = 0;
  // Room for the values of one batch.
  std::shared_ptr<Storage> series_;
  int unfetched_values_ = 0;

  // Those that have been put on the device.
  int64_t steps_ = 0;
  wire::Progress progress_;
};

}  // namespace

absl::StatusOr<wire::Progress> RunSteps(const wire::Run& run, const Memory& memory,
                                        Storages& storages,
                                        absl::FunctionRef<bool(const wire::Progress&)> report) {
  Stepper stepper(run, memory, storages);
  RETURN_IF_ERROR(stepper.Prepare());
  return stepper.Run(report);
}

}  // namespace stencild::server
