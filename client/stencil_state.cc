#include "client/stencil_state.h"

#include <mutex>

#include "absl/strings/str_join.h"
#include "backends/reference/interpreter.h"
#include "base/status.h"
#include "client/channel.h"
#include "client/log.h"
#include "client/tuning/tune.h"
#include "ir/proto.h"
#include "rpc/winners.h"
#include "runtime/cuda/module.h"

namespace stencild {
namespace {

bool UsesPtx(const v1::Artifact& artifact) {
  if (!artifact.has_cuda()) return false;
  const absl::StatusOr<runtime::cuda::DeviceInfo> device = runtime::cuda::CurrentDevice();
  return device.ok() && runtime::cuda::NeedsPtx(artifact, *device);
}

std::string DescribeChanges(const Signature& signature, const v1::Variant& from,
                            const v1::Variant& to) {
  constexpr int kMostNamed = 3;
  std::vector<std::string> changes;
  if (to.wide_offsets()) changes.emplace_back("an array spans more than 2^32 elements");
  for (ParameterId id = 0; id < to.layout_size() && changes.size() < kMostNamed; ++id) {
    if (from.layout(id) == to.layout(id) || from.layout(id) == kNone) continue;
    changes.push_back(absl::StrCat("'", signature.parameters[id].name, "' is not contiguous along ",
                                   signature.dimensions[from.layout(id)].name));
  }
  return absl::StrJoin(changes, ", ");
}

}  // namespace

absl::Status Stencil::State::Run(const Code& code, absl::Span<const Argument> arguments,
                                 Stream stream) const {
  if (interpreted) return reference::Interpret(*interpreted, arguments, options.check_reads);
  return code.executable->Run(arguments, stream);
}

profile::Binary Stencil::State::Describe(const Code& code) const {
  return {program, interpreted ? v1::Plan::default_instance() : code.executable->plan(),
          code.digest};
}

absl::StatusOr<std::pair<CompileReceipt, Stencil::State::Schedules>> Stencil::State::Load(
    const v1::Variant& variant) {
  TuningClient client(*connection, program, variant);
  ASSIGN_OR_RETURN(const v1::CompileResponse response, client.Compile());
  ASSIGN_OR_RETURN(v1::Artifact artifact, client.Fetch(response.digest()));
  Schedules schedules = {.variant = artifact.variant(), .untuned = {response.digest()}};
  if (artifact.has_program()) {
    ASSIGN_OR_RETURN(interpreted, ir::FromProto(artifact.program()));
  } else {
    const bool uses_ptx = UsesPtx(artifact);
    ASSIGN_OR_RETURN(schedules.untuned.executable,
                     runtime::Executable::Load(std::move(artifact), program.name));
    if (uses_ptx) {
      Log(options, absl::StrCat("the driver will compile the PTX of '", program.name,
                                "', since its code for ", schedules.variant.target(),
                                " does not run on this GPU"));
    }
  }
  // The winners are loaded now, because a process that forks later cannot reach the daemon. One
  // that has no device, and only compiles, needs none.
  if (!response.winners().empty() && options.tuning.empty()) {
    const std::string device = tuning::DescribeOwnDevice(variant.backend()).value_or("");
    for (const v1::TuningWinner& winner : response.winners()) {
      if (winner.device() == device)
        schedules.winners[winner.size_class()] = LoadWinner(schedules.variant, winner.tuning());
    }
  }
  return std::pair(CompileReceipt{response.key(), response.digest(), response.cache_hit()},
                   std::move(schedules));
}

// The default gives the same results, so a winner that a strict run lacks does not fail that run.
Stencil::State::Code Stencil::State::LoadWinner(const v1::Variant& variant,
                                                const std::string& tuning) const {
  Code code;
  if (tuning == kDefaultTuning) return code;
  const auto load = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(auto scheduled,
                     TuningClient(*connection, program, variant).CompileWith(tuning));
    code.digest = scheduled.digest;
    ASSIGN_OR_RETURN(code.executable,
                     runtime::Executable::Load(std::move(scheduled.artifact), program.name));
    return absl::OkStatus();
  };
  if (const absl::Status status = load(); !status.ok()) {
    Log(options, absl::StrCat("'", program.name, "' runs without its tuning: ", status.message()));
  }
  return code;
}

absl::StatusOr<Stencil::State::Code> Stencil::State::Tune(const v1::Variant& variant,
                                                          absl::Span<const Argument> arguments,
                                                          Stream stream) const {
  const auto tune = [&](absl::Duration limit, tuning::Observer observe) {
    return tuning::TuneHere(*connection, program, variant, arguments, stream, limit, observe);
  };
  ASSIGN_OR_RETURN(const std::string winner, tuning::TuneAndLog(program.name, options, tune));
  return LoadWinner(variant, winner);
}

absl::StatusOr<Stencil::State::Schedules*> Stencil::State::SchedulesFor(
    absl::Span<const Argument> arguments) {
  if (preferred.untuned.executable->Accepts(arguments)) return &preferred;
  const v1::Variant needed = runtime::VariantFor(preferred.variant, program.signature, arguments);
  const std::string key = needed.SerializeAsString();
  {
    const ForkSafeLock lock(mutex);
    if (const auto found = others.find(key); found != others.end()) return &found->second;
  }
  // The lock is not held while compiling. If several threads get here, the daemon compiles once for
  // all of them.
  ASSIGN_OR_RETURN(auto loaded, Load(needed));
  if (!loaded.first.cache_hit) {
    Log(options, absl::StrCat("compiled '", program.name, "' for another layout, since ",
                              DescribeChanges(program.signature, preferred.variant, needed)));
  }
  const ForkSafeLock lock(mutex);
  return &others.try_emplace(key, std::move(loaded.second)).first->second;
}

absl::StatusOr<const Stencil::State::Code*> Stencil::State::CodeFor(
    absl::Span<const Argument> arguments, Stream stream) {
  if (interpreted) return &preferred.untuned;
  ASSIGN_OR_RETURN(Schedules * schedules, SchedulesFor(arguments));
  const bool tunes = options.tune_seconds > 0;
  if (!tunes && schedules->winners.empty()) return &schedules->untuned;

  const int size_class = SizeClassOf(arguments);
  // A winner may need a stride of one in an array that the default loads only once.
  const auto usable = [&](const Code& winner) {
    return winner.executable != nullptr && winner.executable->Accepts(arguments)
               ? &winner
               : &schedules->untuned;
  };
  const auto find = [&]() -> const Code* {
    const ForkSafeLock lock(mutex);
    const auto found = schedules->winners.find(size_class);
    return found != schedules->winners.end() ? usable(found->second) : nullptr;
  };
  if (const Code* known = find()) return known;
  if (!tunes) return &schedules->untuned;

  // Two searches would spoil each other's times. A forked child may have inherited this locked, and
  // its search fails at once anyway.
  static std::mutex searching;
  std::unique_lock turn(searching, std::defer_lock);
  if (CheckNotForked().ok()) turn.lock();
  if (const Code* known = find()) return known;
  ASSIGN_OR_RETURN(Code winner, Tune(schedules->variant, arguments, stream));
  const ForkSafeLock lock(mutex);
  return usable(schedules->winners.try_emplace(size_class, std::move(winner)).first->second);
}

}  // namespace stencild
