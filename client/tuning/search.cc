#include "client/tuning/search.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"

namespace stencild::tuning {
namespace {

// A schedule must take at most this part of another's time to count as faster.
constexpr double kWorthwhile = 0.98;
// The pairs of times for a first comparison. One that is clearly slower ends early.
constexpr int kScreeningPairs = 5;
constexpr double kHopeless = 1.1;
// The pairs of the second measurement. It takes as many as the time allows.
constexpr int kFewestFinalPairs = 7;
constexpr int kMostFinalPairs = 31;
constexpr double kShareOfTimeToExplore = 0.8;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A sign test. Two equally fast schedules pass it about once in a hundred times.
bool WinsBeyondNoise(const std::vector<double>& ratios) {
  const auto pairs = static_cast<double>(ratios.size());
  const auto wins = std::ranges::count_if(ratios, [](double ratio) { return ratio < 1; });
  return static_cast<double>(wins) >= pairs / 2 + 1.25 * std::sqrt(pairs) &&
         Median(ratios) <= kWorthwhile;
}

class Searcher {
 public:
  Searcher(Trials& trials, absl::Duration limit, absl::FunctionRef<bool(const Outcome&)> observe)
      : trials_(trials), start_(absl::Now()), limit_(limit), observe_(observe) {}

  absl::StatusOr<Outcome> Run(Hardware hardware, const Tuning& incumbent) && {
    ASSIGN_OR_RETURN(const std::string fingerprint, trials_.Prepare(default_));
    seen_.insert(fingerprint);
    const absl::Time before_digest = absl::Now();
    ASSIGN_OR_RETURN(expected_outputs_, trials_.DigestOfOutputs(default_));
    const absl::Time before_time = absl::Now();
    ASSIGN_OR_RETURN(outcome_.default_time, trials_.Time(default_));
    const absl::Duration pair = 2 * (absl::Now() - before_time);
    longest_trial_ = kScreeningPairs * pair;
    end_of_exploring_ =
        start_ + std::min(limit_ * kShareOfTimeToExplore,
                          limit_ - kFewestFinalPairs * pair - (before_time - before_digest));

    if (incumbent != Tuning() && HasTime()) RETURN_IF_ERROR(Try(incumbent));
    // A knob may gain only after another has changed, so they are all tried again.
    for (bool has_changed = true; has_changed && HasTime();) {
      const Tuning before = best_;
      for (const Knob& knob : kKnobs) {
        if (knob.Suits(hardware)) RETURN_IF_ERROR(Turn(knob));
      }
      outcome_.is_complete |= !has_run_out_;
      has_changed = best_ != before;
    }
    if (best_ != Tuning()) RETURN_IF_ERROR(Confirm());
    return std::move(outcome_);
  }

 private:
  bool HasTime() {
    has_run_out_ |= absl::Now() + longest_trial_ > end_of_exploring_;
    return !has_run_out_;
  }

  absl::Status Observe() {
    return observe_(outcome_) ? absl::OkStatus()
                              : absl::CancelledError("the tuning was interrupted");
  }

  // Adds the ratio of the two times to `ratios`. They take turns to go first.
  absl::Status TimePair(const std::string& challenger, const std::string& holder,
                        std::vector<double>& ratios) {
    const bool holder_first = ratios.size() % 2 == 0;
    ASSIGN_OR_RETURN(const absl::Duration first, trials_.Time(holder_first ? holder : challenger));
    ASSIGN_OR_RETURN(const absl::Duration second, trials_.Time(holder_first ? challenger : holder));
    ratios.push_back(holder_first ? absl::FDivDuration(second, first)
                                  : absl::FDivDuration(first, second));
    return Observe();
  }

  absl::Status Turn(const Knob& knob) {
    for (const int value : knob.values) {
      if (!HasTime()) break;
      Tuning candidate = best_;
      candidate.*knob.member = value;
      const absl::Time start = absl::Now();
      RETURN_IF_ERROR(Try(candidate));
      longest_trial_ = std::max(longest_trial_, absl::Now() - start);
    }
    return absl::OkStatus();
  }

  absl::Status Try(const Tuning& candidate) {
    const std::string text = ToString(candidate);
    const absl::StatusOr<std::string> fingerprint = trials_.Prepare(text);
    // For example, more fusion can make a kernel too large to compile.
    if (absl::IsInvalidArgument(fingerprint.status())) return absl::OkStatus();
    RETURN_IF_ERROR(fingerprint.status());
    if (!seen_.insert(*fingerprint).second) return absl::OkStatus();
    ++outcome_.tried;
    std::vector<double> ratios;
    while (ratios.size() < kScreeningPairs &&
           (ratios.size() < 2 || std::ranges::min(ratios) < kHopeless)) {
      RETURN_IF_ERROR(TimePair(text, outcome_.tuning, ratios));
    }
    if (Median(ratios) > kWorthwhile) return absl::OkStatus();
    best_ = candidate;
    outcome_.tuning = text;
    outcome_.ratio *= Median(ratios);
    return absl::OkStatus();
  }

  absl::Status Confirm() {
    ASSIGN_OR_RETURN(const std::string outputs, trials_.DigestOfOutputs(outcome_.tuning));
    if (outputs != expected_outputs_) {
      return Reject(" gave other results, so the program may use a value from outside an array");
    }
    std::vector<double> ratios;
    for (absl::Duration pair;
         ratios.size() < kFewestFinalPairs ||
         (ratios.size() < kMostFinalPairs && absl::Now() + pair < start_ + limit_);) {
      const absl::Time start = absl::Now();
      RETURN_IF_ERROR(TimePair(outcome_.tuning, default_, ratios));
      pair = absl::Now() - start;
    }
    if (!WinsBeyondNoise(ratios)) return Reject(" was not clearly faster in a second measurement");
    outcome_.ratio = Median(ratios);
    return absl::OkStatus();
  }

  absl::Status Reject(absl::string_view reason) {
    outcome_.rejection = absl::StrCat(std::exchange(outcome_.tuning, default_), reason);
    outcome_.ratio = 1;
    return absl::OkStatus();
  }

  Trials& trials_;
  const absl::Time start_;
  const absl::Duration limit_;
  const absl::FunctionRef<bool(const Outcome&)> observe_;
  const std::string default_{kDefaultTuning};

  absl::Time end_of_exploring_;
  absl::Duration longest_trial_;
  bool has_run_out_ = false;
  // The fingerprints of the schedules that have been timed.
  std::set<std::string> seen_;
  std::string expected_outputs_;
  Tuning best_;
  Outcome outcome_;
};

}  // namespace

std::string Describe(const Outcome& outcome) {
  const std::string time =
      absl::StrFormat("%.3g ms", absl::ToDoubleMilliseconds(outcome.default_time));
  const std::string result = outcome.tuning == kDefaultTuning
                                 ? absl::StrCat("the default takes ", time)
                                 : absl::StrFormat("%s takes %.2f of the default's %s",
                                                   outcome.tuning, outcome.ratio, time);
  return absl::StrCat(outcome.tried, outcome.tried == 1 ? " schedule" : " schedules", " tried; ",
                      result, outcome.rejection.empty() ? "" : "; ", outcome.rejection);
}

absl::StatusOr<Outcome> Search(Trials& trials, Hardware hardware, const Tuning& incumbent,
                               absl::Duration limit,
                               absl::FunctionRef<bool(const Outcome&)> observe) {
  return Searcher(trials, limit, observe).Run(hardware, incumbent);
}

}  // namespace stencild::tuning
