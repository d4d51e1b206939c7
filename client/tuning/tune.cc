#include "client/tuning/tune.h"

#include <chrono>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "client/interrupt_check.h"
#include "client/log.h"
#include "client/tuning/output_copies.h"
#include "rpc/winners.h"
#include "runtime/executable.h"
#include "runtime/platform.h"

namespace stencild::tuning {
namespace {

constexpr absl::Duration kTimeBetweenReports = absl::Seconds(5);
// A short call is repeated for this long, and its times are averaged.
constexpr absl::Duration kShortestMeasurement = absl::Milliseconds(4);

class LocalTrials final : public Trials {
 public:
  LocalTrials(TuningClient& client, OutputCopies& copies, Stream stream)
      : client_(client), copies_(copies), stream_(stream) {}

  absl::StatusOr<std::string> Prepare(const std::string& tuning) override {
    ASSIGN_OR_RETURN(TuningClient::Scheduled scheduled, client_.CompileWith(tuning));
    std::string fingerprint = FingerprintOf(scheduled.artifact);
    ASSIGN_OR_RETURN(loaded_[tuning].executable,
                     runtime::Executable::Load(std::move(scheduled.artifact)));
    if (!loaded_[tuning].executable->Accepts(copies_.arguments()))
      return Invalid("the schedule needs another layout");
    return fingerprint;
  }

  absl::StatusOr<absl::Duration> Time(const std::string& tuning) override {
    // The first call plans its launch, and on a GPU loads the code.
    if (!loaded_.at(tuning).has_run) RETURN_IF_ERROR(RunOnce(tuning).status());
    const Clock::time_point start = Clock::now();
    absl::Duration total;
    int calls = 0;
    do {
      ASSIGN_OR_RETURN(const absl::Duration time, RunOnce(tuning));
      total += time;
      ++calls;
    } while (absl::FromChrono(Clock::now() - start) < kShortestMeasurement);
    return total / calls;
  }

  absl::StatusOr<std::string> DigestOfOutputs(const std::string& tuning) override {
    RETURN_IF_ERROR(copies_.Reset(OutputCopies::Which::kAll));
    RETURN_IF_ERROR(RunOnce(tuning).status());
    return copies_.Digest();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Loaded {
    std::unique_ptr<runtime::Executable> executable;
    bool has_run = false;
  };

  // Every call starts from the caller's values, since a program that updates a field would drift.
  absl::StatusOr<absl::Duration> RunOnce(const std::string& tuning) {
    Loaded& loaded = loaded_.at(tuning);
    loaded.has_run = true;
    RETURN_IF_ERROR(copies_.Reset(OutputCopies::Which::kRead));
    const Clock::time_point start = Clock::now();
    absl::Status status = loaded.executable->Run(copies_.arguments(), stream_);
    status.Update(copies_.Synchronize());
    RETURN_IF_ERROR(status);
    return absl::FromChrono(Clock::now() - start);
  }

  TuningClient& client_;
  OutputCopies& copies_;
  const Stream stream_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace

absl::StatusOr<Report> Tune(TuningClient& client, Trials& trials, Hardware hardware,
                            v1::TuningWinner place, absl::Duration limit, Observer observe) {
  Report report{.winner = std::move(place)};
  ASSIGN_OR_RETURN(const v1::CompileResponse untuned, client.Compile());
  const v1::TuningWinner* known =
      FindWinner(untuned.winners(), report.winner.device(), report.winner.size_class());
  const Tuning incumbent =
      ParseTuning(known != nullptr ? known->tuning() : "", hardware).value_or(Tuning());
  ASSIGN_OR_RETURN(report.outcome, Search(trials, hardware, incumbent, limit, observe));
  report.winner.set_tuning(report.outcome.tuning);
  // Such a record would replace the winner of a longer search, and keep others from trying.
  if (!report.outcome.is_complete && report.outcome.tuning == kDefaultTuning) {
    report.recorded = absl::DeadlineExceededError("the time was too short to try every knob");
    return report;
  }
  const absl::StatusOr<std::string> notice = client.Record(untuned.key(), report.winner);
  report.recorded = notice.status();
  report.notice = notice.value_or("");
  return report;
}

absl::StatusOr<Report> TuneHere(Connection& connection, const ir::Program& program,
                                const v1::Variant& variant, absl::Span<const Argument> arguments,
                                Stream stream, absl::Duration limit, Observer observe) {
  v1::TuningWinner place;
  ASSIGN_OR_RETURN(*place.mutable_device(), DescribeOwnDevice(variant.backend()));
  place.set_size_class(SizeClassOf(arguments));
  const runtime::GpuDevice* device = nullptr;
  if (const runtime::DeviceAccess* access = runtime::FindPlatform(variant.backend())->devices) {
    ASSIGN_OR_RETURN(device, access->open_for_call(program.signature, arguments, stream));
  }
  ASSIGN_OR_RETURN(OutputCopies copies, OutputCopies::Make(program, arguments, device, stream));
  TuningClient client(connection, program, variant);
  LocalTrials trials(client, copies, stream);
  return Tune(client, trials, HardwareOf(variant.backend()), std::move(place), limit, observe);
}

absl::Status CheckOptions(const CompileOptions& options) {
  if (!std::isfinite(options.tune_seconds) || options.tune_seconds < 0) {
    return Invalid("cannot tune for ", options.tune_seconds, " seconds");
  }
  if (options.tune_seconds > 0 && !options.tuning.empty()) {
    return Invalid("the options ask both for tuning and for the schedule '", options.tuning, "'");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> TuneAndLog(
    const std::string& name, const CompileOptions& options,
    absl::FunctionRef<absl::StatusOr<Report>(absl::Duration, Observer)> tune) {
  const auto say = [&](const std::string& text) {
    Log(options, absl::StrCat("tuning '", name, "': ", text));
  };
  say(absl::StrCat("this takes up to ", options.tune_seconds, " s"));
  absl::Time last_said = absl::Now();
  const auto observe = [&](const Outcome& outcome) {
    if (absl::Now() - last_said > kTimeBetweenReports) {
      say(Describe(outcome) + ", so far");
      last_said = absl::Now();
    }
    return !IsInterrupted();
  };
  const absl::StatusOr<Report> searched = tune(absl::Seconds(options.tune_seconds), observe);
  if (absl::IsCancelled(searched.status())) return searched.status();
  if (!searched.ok()) {
    say(absl::StrCat("the default stays, because the search has failed: ",
                     searched.status().message()));
    return std::string(kDefaultTuning);
  }
  const Report& report = *searched;
  say(Describe(report.outcome));
  if (!report.recorded.ok()) say(absl::StrCat("nothing is recorded: ", report.recorded.message()));
  if (!report.notice.empty()) say("only this node has the record: " + report.notice);
  return report.outcome.tuning;
}

absl::StatusOr<std::string> DescribeOwnDevice(const std::string& backend) {
  const runtime::Platform* platform = runtime::FindPlatform(backend);
  if (platform == nullptr || platform->describe_default_device == nullptr) {
    return Invalid("the backend '", backend, "' has no schedules to tune");
  }
  return platform->describe_default_device();
}

Hardware HardwareOf(const std::string& backend) {
  const runtime::Platform* platform = runtime::FindPlatform(backend);
  return platform != nullptr && platform->devices == nullptr ? Hardware::kCpu : Hardware::kGpu;
}

}  // namespace stencild::tuning
