#include "server/jobs/job_registry.h"

#include <algorithm>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "server/jobs/job_error.h"
#include "server/jobs/message_parts.h"
#include "server/log.h"

namespace stencild::server {
namespace {

// Each record counts as at least this size, so that the capacity also limits the number of jobs.
constexpr int64_t kLeastRecordBytes = 4096;
constexpr absl::Duration kCancellationCheckInterval = absl::Milliseconds(100);

template <typename Values>
void CopyFrom(int start, const Values& from, Values& to) {
  to.Add(from.begin() + std::min(start, from.size()), from.end());
}

// Returns a copy of `job` without the first `values` values of each series and without the first
// `snapshots` snapshots.
v1::Job Excerpt(const v1::Job& job, int values, int snapshots) {
  v1::Job excerpt;
  excerpt.set_id(job.id());
  excerpt.set_label(job.label());
  excerpt.set_device_id(job.device_id());
  if (job.has_user_id()) excerpt.set_user_id(job.user_id());
  excerpt.set_user_name(job.user_name());
  excerpt.set_state(job.state());
  if (job.has_error()) *excerpt.mutable_error() = job.error();
  excerpt.set_steps(job.steps());
  excerpt.set_completed_steps(job.completed_steps());
  *excerpt.mutable_create_time() = job.create_time();
  if (job.has_start_time()) *excerpt.mutable_start_time() = job.start_time();
  if (job.has_end_time()) *excerpt.mutable_end_time() = job.end_time();
  if (job.has_step_duration()) *excerpt.mutable_step_duration() = job.step_duration();
  for (const v1::Job::Series& whole : job.series()) {
    v1::Job::Series& series = *excerpt.add_series();
    series.set_buffer_id(whole.buffer_id());
    series.set_label(whole.label());
    series.set_type(whole.type());
    CopyFrom(values, whole.reals(), *series.mutable_reals());
    CopyFrom(values, whole.integers(), *series.mutable_integers());
    CopyFrom(values, whole.unsigned_integers(), *series.mutable_unsigned_integers());
  }
  excerpt.set_series_interval(job.series_interval());
  CopyFrom(snapshots, job.snapshots(), *excerpt.mutable_snapshots());
  excerpt.set_condition_met(job.condition_met());
  if (job.has_not_finite()) *excerpt.mutable_not_finite() = job.not_finite();
  return excerpt;
}

v1::Job Summarise(const wire::JobRecord& record, Owner reader) {
  constexpr int kAll = std::numeric_limits<int>::max();
  v1::Job summary = Excerpt(record.job(), kAll, kAll);
  if (reader != record.owner()) {
    summary.clear_series();
    summary.clear_not_finite();
  }
  return summary;
}

// All of a job's series are equally long.
int SeriesLength(const v1::Job& job) {
  if (job.series().empty()) return 0;
  const v1::Job::Series& series = job.series(0);
  return series.reals_size() + series.integers_size() + series.unsigned_integers_size();
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobRegistry>> JobRegistry::Open(const std::string& folder,
                                                               int64_t capacity) {
  std::unique_ptr<JobRegistry> registry(new JobRegistry(folder, capacity));
  const absl::MutexLock lock(&registry->mutex_);
  ASSIGN_OR_RETURN(const auto rows, registry->records_.Load());
  for (const auto& [number, bytes] : rows) {
    wire::JobRecord record;
    if (!record.ParseFromString(bytes) || record.job().id().empty() ||
        registry->by_id_.contains(record.job().id())) {
      Log(Severity::kWarning, {"job_records_fault"},
          "the record of a job is damaged, and is dropped");
      registry->records_.Remove({number});
      continue;
    }
    if (v1::Job& job = *record.mutable_job(); !HasEnded(job)) {
      job.set_state(v1::Job::INTERRUPTED);
      *job.mutable_error() =
          ToJobError(absl::UnavailableError("the daemon died before the job ended"));
    }
    registry->Charge(*registry->Insert(number, std::move(record)));
  }
  registry->ForgetExcess(0);
  return registry;
}

JobRegistry::JobRegistry(const std::string& folder, int64_t capacity)
    : capacity_(capacity), records_(folder, [](const absl::Status& fault) {
        Log(Severity::kWarning, {"job_records_fault"}, fault.message());
      }) {}

absl::StatusOr<std::optional<v1::Job>> JobRegistry::FindRequest(
    Owner owner, const std::string& request_id, const std::string& request_digest) const {
  if (request_id.empty()) return std::nullopt;
  const absl::MutexLock lock(&mutex_);
  const auto found = by_request_.find(std::pair(owner, request_id));
  if (found == by_request_.end()) return std::nullopt;
  const wire::JobRecord& record = found->second->record;
  if (record.request_digest() == request_digest) return Summarise(record, owner);
  return RequestIdTaken(request_id, record.job().id());
}

v1::Job JobRegistry::Add(wire::JobRecord record) {
  v1::Job& job = *record.mutable_job();
  const absl::MutexLock lock(&mutex_);
  do {
    job.set_id(absl::StrFormat("job-%08x", std::random_device()()));
  } while (by_id_.contains(job.id()));
  job.set_state(v1::Job::QUEUED);
  const absl::Time now = absl::Now();
  SetTime(*job.mutable_create_time(), now);
  const int64_t number =
      std::max(absl::ToUnixMicros(now), by_number_.empty() ? 0 : by_number_.begin()->first + 1);
  records_.Write(number, record.SerializeAsString());
  return Insert(number, std::move(record))->record.job();
}

void JobRegistry::Update(const std::string& id, absl::FunctionRef<void(v1::Job&)> change) {
  const absl::MutexLock lock(&mutex_);
  Entry& entry = *by_id_.at(id);
  v1::Job& job = *entry.record.mutable_job();
  const v1::Job::State before = job.state();
  change(job);
  ++entry.changes;
  if (job.state() != before) records_.Write(entry.number, entry.record.SerializeAsString());
  if (HasEnded(job)) {
    Charge(entry);
    ForgetExcess(entry.number);
  }
}

absl::StatusOr<v1::Job> JobRegistry::Get(Owner owner, const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const auto entry, Find(owner, id));
  return entry->record.job();
}

absl::StatusOr<v1::Job> JobRegistry::Summary(const Principal& caller, const std::string& id) const {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const auto entry,
                   Find(caller.owner, id, /*all_owners=*/caller.role == v1::ROLE_ADMIN));
  return Summarise(entry->record, caller.owner);
}

absl::StatusOr<v1::ListJobsResponse> JobRegistry::List(const Principal& caller, bool all_owners,
                                                       const std::string& page_token,
                                                       int page_size) const {
  ASSIGN_OR_RETURN(int64_t below, ParsePageToken(page_token));
  v1::ListJobsResponse page;
  size_t bytes = 0;
  const absl::MutexLock lock(&mutex_);
  for (auto next = by_number_.upper_bound(below); next != by_number_.end(); ++next) {
    const Entry& entry = *next->second;
    if (!all_owners && entry.record.owner() != caller.owner) continue;
    if (page.jobs_size() == page_size || bytes > kMaxPageBytes) {
      page.set_next_page_token(absl::StrCat(below));
      break;
    }
    bytes += (*page.add_jobs() = Summarise(entry.record, caller.owner)).ByteSizeLong();
    below = entry.number;
  }
  return page;
}

absl::Status JobRegistry::Watch(Owner owner, const std::string& id,
                                absl::FunctionRef<bool(const v1::Job&)> send,
                                absl::FunctionRef<bool()> cancelled) const {
  std::shared_ptr<Entry> entry;
  {
    const absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(entry, Find(owner, id));
  }
  int64_t changes_sent = -1;
  int values_sent = 0;
  int snapshots_sent = 0;
  const auto has_news = [&] { return entry->changes != changes_sent; };
  while (!cancelled()) {
    v1::Job news;
    {
      const absl::MutexLock lock(&mutex_);
      if (!mutex_.AwaitWithTimeout(absl::Condition(&has_news), kCancellationCheckInterval))
        continue;
      news = Excerpt(entry->record.job(), values_sent, snapshots_sent);
      changes_sent = entry->changes;
    }
    values_sent += SeriesLength(news);
    snapshots_sent += news.snapshots_size();
    if (!send(news)) break;
    if (HasEnded(news)) return absl::OkStatus();
  }
  return absl::CancelledError("the client has gone");
}

absl::StatusOr<std::shared_ptr<JobRegistry::Entry>> JobRegistry::Find(Owner owner,
                                                                      const std::string& id,
                                                                      bool all_owners) const {
  if (id.empty()) return Invalid("job_id is missing");
  const auto found = by_id_.find(id);
  if (found != by_id_.end() && (all_owners || found->second->record.owner() == owner)) {
    return found->second;
  }
  return absl::NotFoundError("you have no job " + QuotedName(id));
}

std::shared_ptr<JobRegistry::Entry> JobRegistry::Insert(int64_t number, wire::JobRecord record) {
  auto entry = std::make_shared<Entry>(Entry{number, std::move(record)});
  const wire::JobRecord& kept = entry->record;
  by_number_[number] = entry;
  by_id_[kept.job().id()] = entry;
  if (!kept.request_id().empty()) by_request_[{kept.owner(), kept.request_id()}] = entry;
  return entry;
}

void JobRegistry::Charge(Entry& entry) {
  // Small integers take more in memory than on disk.
  const v1::Job& job = entry.record.job();
  const int64_t value_bytes = int64_t{sizeof(int64_t)} * SeriesLength(job) * job.series_size();
  entry.bytes = std::max<int64_t>(
      {kLeastRecordBytes, value_bytes, static_cast<int64_t>(entry.record.ByteSizeLong())});
  bytes_by_owner_[entry.record.owner()] += entry.bytes;
  bytes_ += entry.bytes;
}

void JobRegistry::ForgetExcess(int64_t spared) {
  std::vector<int64_t> forgotten;
  while (bytes_ > capacity_) {
    auto& largest =
        *std::ranges::max_element(bytes_by_owner_, {}, &std::pair<const Owner, int64_t>::second);
    const auto oldest =
        std::find_if(by_number_.rbegin(), by_number_.rend(), [&](const auto& listed) {
          const Entry& entry = *listed.second;
          return entry.record.owner() == largest.first && entry.bytes > 0 && entry.number != spared;
        });
    if (oldest == by_number_.rend()) break;
    const std::shared_ptr<Entry> entry = oldest->second;
    largest.second -= entry->bytes;
    bytes_ -= entry->bytes;
    by_number_.erase(entry->number);
    by_id_.erase(entry->record.job().id());
    by_request_.erase(std::pair(largest.first, entry->record.request_id()));
    forgotten.push_back(entry->number);
  }
  records_.Remove(forgotten);
}

}  // namespace stencild::server
