#include "server/jobs/worker/stepper.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/values/arithmetic.h"
#include "base/values/step_values.h"
#include "proto/conversions.h"
#include "runtime/arguments.h"
#include "runtime/call_sequence.h"
#include "runtime/executable.h"
#include "server/jobs/buffers/buffer_view.h"
#include "server/jobs/job_error.h"

namespace stencild::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kBatchDuration = std::chrono::milliseconds(100);
constexpr int64_t kMaxBatchSteps = 4096;
// The host learns how long a GPU's steps take only after a batch, so batches grow gradually.
constexpr int64_t kMaxBatchGrowth = 16;

constexpr int64_t kSeriesValueBytes = sizeof(uint64_t);

struct Program {
  Signature signature;
  std::vector<ParameterId> outputs;
  bool can_fail_late = false;
  std::unique_ptr<runtime::Executable> executable;
};

absl::StatusOr<Program> LoadProgram(const std::string& bytes) {
  ASSIGN_OR_RETURN(v1::Artifact artifact, runtime::ParseArtifact(bytes));
  Program program = {.outputs = {artifact.outputs().begin(), artifact.outputs().end()},
                     .can_fail_late = artifact.plan().fault_fields() > 0};
  ASSIGN_OR_RETURN(program.signature, FromProto(artifact.signature()));
  ASSIGN_OR_RETURN(program.executable, runtime::Executable::Load(std::move(artifact)));
  return program;
}

class Stepper {
 public:
  Stepper(const wire::Run& run, const Memory& memory, Storages& storages)
      : run_(run), memory_(memory), storages_(storages), sequence_(run.handles_size()) {
    for (int call = 0; call < run.calls_size(); ++call) {
      sequence_.AddCall([this, call] { return MakeCall(call); });
    }
    for (const wire::Run::Loop& loop : run.loops()) AddLoop(loop);
    for (const wire::Run::HandleSwap& swap : run.swaps())
      sequence_.AddSwap(swap.first(), swap.second());
    if (!run.series_handles().empty()) {
      sequence_.AddRecording(run.series_interval(), [this] { return RecordSeries(); });
    }
    if (!run.snapshot_handles().empty()) {
      sequence_.AddRecording(run.snapshot_interval(), [this] { return TakeSnapshots(); });
    }
    if (run.has_until_handle()) sequence_.AddRecording(1, [this] { return TestCondition(); });
  }

  // Allocates everything that the steps need, so that a lack of memory shows before anything is
  // written.
  absl::Status Prepare() {
    for (const wire::Run::Handle& handle : run_.handles()) {
      ASSIGN_OR_RETURN(arrays_.emplace_back(), storages_.Find(handle.storage()));
    }
    for (const std::string& artifact : run_.artifacts()) {
      ASSIGN_OR_RETURN(programs_.emplace_back(), LoadProgram(artifact));
    }
    for (const wire::Run::Call& call : run_.calls()) {
      ASSIGN_OR_RETURN(arguments_.emplace_back(), Bind(call, offsets_.emplace_back()));
    }
    for (int i = 0; i < run_.snapshot_storages_size(); ++i) {
      ASSIGN_OR_RETURN(snapshots_.emplace_back(), Storage::Allocate(memory_, SourceOf(i).bytes));
    }
    const int64_t rows = std::min(run_.steps() / run_.series_interval(), kMaxBatchSteps);
    ASSIGN_OR_RETURN(
        series_, Storage::Allocate(memory_, rows * run_.series_handles_size() * kSeriesValueBytes));
    return absl::OkStatus();
  }

  absl::StatusOr<wire::Progress> Run(absl::FunctionRef<bool(const wire::Progress&)> report) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_report = start;
    for (int64_t batch = 1;;) {
      const Clock::time_point batch_start = Clock::now();
      const int64_t first = sequence_.steps();
      RETURN_IF_ERROR(
          Enqueue(std::min(batch, run_.steps() - sequence_.steps()), batch_start + kBatchDuration));
      RETURN_IF_ERROR(Collect());
      const Clock::time_point now = Clock::now();
      progress_.set_nanoseconds(std::chrono::nanoseconds(now - start).count());
      if (sequence_.steps() == run_.steps() || HasStopped()) break;
      if (now - last_report >= kBatchDuration / 2) {
        const bool go_on = report(progress_);
        progress_.clear_series();
        last_report = now;
        if (!go_on) break;
      }
      const int64_t fitting =
          kBatchDuration * (sequence_.steps() - first) / (now - batch_start + Clock::duration(1));
      batch = std::clamp<int64_t>(fitting, 1, std::min(batch * kMaxBatchGrowth, kMaxBatchSteps));
    }
    progress_.set_last(true);
    return std::move(progress_);
  }

  // Gives each of the daemon's buffers the memory that the swaps have left in its handle.
  void ApplySwaps() {
    std::vector<std::pair<int, Storage>> moved;
    for (int handle = 0; handle < arrays_.size(); ++handle) {
      if (sequence_.ArrayIn(handle) != handle) moved.emplace_back(handle, StorageIn(handle));
    }
    for (auto& [handle, storage] : moved) *arrays_[handle] = std::move(storage);
  }

 private:
  Storage& StorageIn(int handle) const { return *arrays_[sequence_.ArrayIn(handle)]; }

  // Whether the job ends before its last step.
  bool HasStopped() const {
    return progress_.has_error() || progress_.condition_met() || stops_as_not_finite_;
  }

  void AddLoop(const wire::Run::Loop& given) {
    runtime::CallSequence::Loop loop = {given.first_call(), given.calls(), given.trips()};
    for (const auto& swap : given.swaps()) loop.swaps.emplace_back(swap.first(), swap.second());
    if (given.has_until_handle()) {
      loop.is_done = [this, &given](int64_t trips) { return IsLoopDone(given, trips); };
    }
    sequence_.AddLoop(std::move(loop));
  }

  // A loop that runs out of trips lets the step go on, so that the buffers hold a whole step.
  absl::StatusOr<bool> IsLoopDone(const wire::Run::Loop& loop, int64_t trips) {
    ASSIGN_OR_RETURN(const Scalar condition, ValueIn(loop.until_handle()));
    if (!condition.get<bool>() && trips == loop.trips() && !progress_.has_error()) {
      *progress_.mutable_error() =
          ToJobError(absl::OutOfRangeError(absl::StrCat("in step ", sequence_.steps() + 1,
                                                        ", a loop did not meet its condition in ",
                                                        trips, " trips")),
                     loop.first_call());
    }
    return condition.get<bool>();
  }

  absl::Status TestCondition() {
    ASSIGN_OR_RETURN(const Scalar condition, ValueIn(run_.until_handle()));
    progress_.set_condition_met(condition.get<bool>());
    return absl::OkStatus();
  }

  // Waits for the device, and returns the value of a buffer without axes.
  absl::StatusOr<Scalar> ValueIn(int handle) const {
    uint64_t bytes = 0;
    RETURN_IF_ERROR(memory_.Synchronize());
    RETURN_IF_ERROR(
        memory_.Download(&bytes, StorageIn(handle).block.get(), StorageIn(handle).bytes));
    return Scalar::Load(static_cast<ScalarType>(run_.handles(handle).buffer().type()), &bytes);
  }

  absl::StatusOr<std::vector<Argument>> Bind(const wire::Run::Call& call,
                                             std::vector<int64_t>& offsets) const {
    const Program& program = programs_[call.artifact()];
    std::vector<Argument> arguments;
    offsets.resize(call.arguments_size());
    for (const wire::Run::Argument& argument : call.arguments()) {
      if (const int handle = argument.handle(); argument.has_handle()) {
        BufferPart part = {ViewOf(run_.handles(handle).buffer(), StorageIn(handle).block.get())};
        if (argument.has_view()) {
          ASSIGN_OR_RETURN(part, PartOf(part.array, argument.view()));
        }
        offsets[arguments.size()] = part.offset;
        arguments.emplace_back(std::move(part.array));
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
    return StorageIn(run_.snapshot_handles(snapshot % run_.snapshot_handles_size()));
  }

  // Takes up to `count` steps, and at least one, without waiting for the device.
  absl::Status Enqueue(int64_t count, Clock::time_point until) {
    do {
      const absl::Status status = sequence_.Step();
      // Something other than a call has failed. The step has written, so the job's buffers would be
      // in doubt if the worker went on.
      if (!status.ok() && !has_failed_call_) return absl::InternalError(status.message());
    } while (--count > 0 && !HasStopped() && Clock::now() < until);
    return absl::OkStatus();
  }

  absl::Status MakeCall(int index) {
    const wire::Run::Call& call = run_.calls(index);
    std::vector<Argument>& arguments = arguments_[index];
    for (ParameterId id = 0; id < arguments.size(); ++id) {
      if (auto* array = std::get_if<Array>(&arguments[id])) {
        const Storage& storage = StorageIn(call.arguments(id).handle());
        array->data = storage.block.get() + offsets_[index][id];
        array->contents_id = storage.contents_id;
      } else if (call.arguments(id).has_step_number()) {
        arguments[id] = Cast(call.arguments(id).step_number() + sequence_.steps(),
                             std::get<Scalar>(arguments[id]).type());
      }
    }
    const Program& program = programs_[call.artifact()];
    if (absl::Status status = program.executable->Run(arguments, memory_.stream()); !status.ok()) {
      NoteFailure(index, status);
      return status;
    }
    for (const ParameterId id : program.outputs) StorageIn(call.arguments(id).handle()).NoteWrite();
    return absl::OkStatus();
  }

  void NoteFailure(int failed, const absl::Status& status) {
    *progress_.mutable_error() = ToJobError(status, failed);
    has_failed_call_ = true;
    // A call that is refused writes nothing. But the checking mode and a `while` find their faults
    // as they run, and a GPU may run out of memory between two kernels.
    const bool was_refused = absl::IsOutOfRange(status)
                                 ? !programs_[run_.calls(failed).artifact()].can_fail_late
                                 : absl::IsInvalidArgument(status) || memory_.is_host();
    int written = failed + (was_refused ? 0 : 1);
    // A loop that has begun may have made all its calls and swaps already.
    for (const wire::Run::Loop& loop : run_.loops()) {
      if (loop.first_call() > failed) break;
      written = std::max(written, loop.first_call() + loop.calls());
      for (const wire::Run::HandleSwap& swap : loop.swaps()) {
        progress_.add_spoiled_handles(swap.first());
        progress_.add_spoiled_handles(swap.second());
      }
    }
    for (int index = 0; index < written; ++index) {
      const wire::Run::Call& call = run_.calls(index);
      for (const ParameterId id : programs_[call.artifact()].outputs) {
        progress_.add_spoiled_handles(call.arguments(id).handle());
      }
    }
  }

  // Copies the values of the series within the device. Collect() fetches them later.
  absl::Status RecordSeries() {
    for (const int handle : run_.series_handles()) {
      // A place always gets the same series, so the bytes beyond a short value stay zero.
      char* place = series_->block.get() + unfetched_values_++ * kSeriesValueBytes;
      const Storage& source = StorageIn(handle);
      RETURN_IF_ERROR(memory_.Copy(place, source.block.get(), source.bytes));
      if (!run_.stop_if_not_finite()) continue;
      ASSIGN_OR_RETURN(const Scalar value, ValueIn(handle));
      stops_as_not_finite_ |= !IsFinite(value);
    }
    return absl::OkStatus();
  }

  absl::Status TakeSnapshots() {
    for (int i = 0; i < run_.snapshot_handles_size(); ++i, ++snapshots_taken_) {
      const Storage& source = SourceOf(snapshots_taken_);
      std::shared_ptr<Storage> copy = std::move(snapshots_[snapshots_taken_]);
      if (source.bytes > 0) {
        RETURN_IF_ERROR(memory_.Copy(copy->block.get(), source.block.get(), source.bytes));
      }
      storages_.Add(run_.snapshot_storages(snapshots_taken_), std::move(copy));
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
    progress_.set_completed_steps(sequence_.steps());
    return status.ok() ? status : absl::InternalError(status.message());
  }

  const wire::Run& run_;
  const Memory& memory_;
  Storages& storages_;

  // Its steps have been enqueued, and the device may still be running them.
  runtime::CallSequence sequence_;
  // The storages of the job's buffers, in the order of the handles before the first swap.
  std::vector<std::shared_ptr<Storage>> arrays_;
  std::vector<Program> programs_;
  // The arguments of each call. A swap changes only their addresses.
  std::vector<std::vector<Argument>> arguments_;
  // For each of those, how many bytes after the start of its storage it lies.
  std::vector<std::vector<int64_t>> offsets_;
  // Memory for the snapshots. Those not yet taken are not in `storages_`, so they are freed with
  // the job.
  std::vector<std::shared_ptr<Storage>> snapshots_;
  int snapshots_taken_ = 0;
  // Device memory for the series' values of one batch.
  std::shared_ptr<Storage> series_;
  int unfetched_values_ = 0;

  wire::Progress progress_;
  bool has_failed_call_ = false;
  bool stops_as_not_finite_ = false;
};

}  // namespace

absl::StatusOr<wire::Progress> RunSteps(const wire::Run& run, const Memory& memory,
                                        Storages& storages,
                                        absl::FunctionRef<bool(const wire::Progress&)> report) {
  Stepper stepper(run, memory, storages);
  RETURN_IF_ERROR(stepper.Prepare());
  absl::StatusOr<wire::Progress> last = stepper.Run(report);
  stepper.ApplySwaps();
  return last;
}

}  // namespace stencild::server
