#include "server/tuning/tunings.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/tuning.h"
#include "server/log.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kRefreshPeriod = absl::Minutes(10);
constexpr absl::Duration kRestAfterFailure = absl::Minutes(1);
// This bounds the memory that requests can take up in one period.
constexpr size_t kMostAsked = 1 << 16;
constexpr int64_t kLatestTime = std::numeric_limits<int64_t>::max() - 1;

void LogFault(const std::string& key, const absl::Status& fault) {
  Log(Severity::kWarning, {"tuning_fault", {{"key", key}}}, "ignoring the tuning of ", key, ": ",
      fault.message());
}

}  // namespace

Tunings::Tunings(cache::Cache& cache, UpstreamTuning upstream)
    : cache_(cache), records_(cache), upstream_(std::move(upstream)) {
  if (upstream_.get) refresher_ = std::jthread([this] { RefreshQueued(); });
}

Tunings::~Tunings() {
  const absl::MutexLock lock(&mutex_);
  is_closing_ = true;
}

v1::TuningRecord Tunings::Find(const std::string& key) {
  if (upstream_.get && ClaimRefresh(key)) {
    if (IsCached(key)) {
      const absl::MutexLock lock(&mutex_);
      queued_.push_back(key);
    } else {
      Refresh(key);
    }
  }
  absl::StatusOr<v1::TuningRecord> record = records_.Read(KeyOfTuning(key));
  if (record.ok()) return *std::move(record);
  LogFault(key, record.status());
  v1::TuningRecord empty;
  empty.set_format_version(kTuningFormatVersion);
  return empty;
}

absl::StatusOr<v1::RecordTuningResponse> Tunings::Record(const v1::RecordTuningRequest& request) {
  ASSIGN_OR_RETURN(const Tuning tuning, ParseTuning(request.winner().tuning()));
  v1::TuningRecord record;
  record.set_format_version(kTuningFormatVersion);
  record.set_name(request.name());
  v1::TuningWinner& winner = *record.add_winners();
  winner.set_device(request.winner().device());
  winner.set_size_class(request.winner().size_class());
  winner.set_tuning(ToString(tuning));
  winner.set_time_micros(absl::ToUnixMicros(absl::Now()));
  // It must replace the known winner even if that came from a computer whose clock is ahead.
  const v1::TuningRecord known =
      records_.Read(KeyOfTuning(request.key())).value_or(v1::TuningRecord());
  if (const v1::TuningWinner* old =
          FindWinner(known.winners(), winner.device(), winner.size_class())) {
    winner.set_time_micros(
        std::max(winner.time_micros() - 1, std::min(old->time_micros(), kLatestTime)) + 1);
  }
  RETURN_IF_ERROR(CheckRecord(record));
  // A client would take the UNAVAILABLE of a failing disk to mean that the daemon is down.
  if (const absl::Status kept = records_.Merge(KeyOfTuning(request.key()), record); !kept.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot record the winner: ", kept.message()));
  }
  Log(Severity::kInfo, {"tuned", {{"key", request.key()}}}, "the winner for ", request.name(),
      " on ", winner.device(), " is ", winner.tuning());
  if (!upstream_.record) return v1::RecordTuningResponse();

  absl::StatusOr<v1::RecordTuningResponse> shared = upstream_.record(request);
  if (shared.ok()) return shared;
  v1::RecordTuningResponse response;
  response.set_notice(std::string(shared.status().message()));
  return response;
}

bool Tunings::ClaimRefresh(const std::string& key) {
  const absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  if (now - period_start_ > kRefreshPeriod) {
    asked_.clear();
    period_start_ = now;
  }
  return now - last_failure_ > kRestAfterFailure && asked_.size() < kMostAsked &&
         asked_.insert(key).second;
}

void Tunings::Refresh(const std::string& key) {
  v1::GetTuningRequest request;
  request.set_key(key);
  const absl::StatusOr<v1::TuningRecord> record = upstream_.get(request);
  if (!record.ok()) {
    // The compile queue reports an upstream that fails.
    const absl::MutexLock lock(&mutex_);
    last_failure_ = absl::Now();
    queued_.clear();
    asked_.clear();
    return;
  }
  if (record->winners().empty()) return;
  if (const absl::Status kept = records_.Merge(KeyOfTuning(key), *record); !kept.ok())
    LogFault(key, kept);
}

void Tunings::RefreshQueued() {
  while (true) {
    std::string key;
    {
      const absl::MutexLock lock(&mutex_, absl::Condition(this, &Tunings::HasWork));
      if (is_closing_) return;
      key = std::move(queued_.front());
      queued_.pop_front();
    }
    Refresh(key);
  }
}

}  // namespace stencild::server
