#include "server/rpc/cache_calls.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "rpc/labels.h"
#include "server/rpc/calls.h"

namespace stencild::server {
namespace {

constexpr int kMaxLabelBytes = 4096;

// Converts an error of the cache to FAILED_PRECONDITION. The cache reports a failing disk as
// UNAVAILABLE, which a client would take to mean that the daemon is down.
absl::Status Failure(const absl::Status& status, absl::string_view action) {
  return absl::FailedPreconditionError(absl::StrCat(action, ": ", status.message()));
}

// Lists up to `count` entries. It skips those with a damaged key or digest, which no request could
// reach.
absl::StatusOr<std::vector<cache::Entry>> ListWellFormed(cache::Cache& cache, std::string after_key,
                                                         int count) {
  std::vector<cache::Entry> entries;
  while (entries.size() < count) {
    ASSIGN_OR_RETURN(const std::vector<cache::Entry> page,
                     cache.List(after_key, count - static_cast<int>(entries.size())));
    if (page.empty() || page.back().key <= after_key) break;
    after_key = page.back().key;
    std::ranges::copy_if(page, std::back_inserter(entries), [](const cache::Entry& entry) {
      return IsSha256(entry.key) && IsSha256(entry.digest);
    });
  }
  return entries;
}

absl::StatusOr<v1::TuningRecord> RecordIn(const v1::CacheEntry& entry) {
  v1::TuningRecord record;
  if (!record.ParseFromString(entry.artifact()))
    return Invalid("the record of tuning ", entry.key(), " is ill-formed");
  RETURN_IF_ERROR(CheckRecord(record));
  return record;
}

absl::Status Check(const v1::CacheEntry& entry) {
  RETURN_IF_ERROR(CheckKey(entry.key()));
  if (entry.label().size() > kMaxLabelBytes ||
      std::ranges::any_of(entry.label(), absl::ascii_iscntrl)) {
    return Invalid("the label of ", entry.key(), " is too long, or has control characters");
  }
  if (Sha256(entry.artifact()) != entry.digest()) {
    return absl::DataLossError("the artifact of " + entry.key() + " does not have its digest");
  }
  return IsLabelOfTuning(entry.label()) ? RecordIn(entry).status() : absl::OkStatus();
}

}  // namespace

absl::Status CheckKey(const std::string& key) {
  return IsSha256(key) ? absl::OkStatus() : Invalid("a key is 64 of the digits 0-9 and a-f");
}

absl::StatusOr<v1::ListCacheEntriesResponse> ListEntries(
    cache::Cache& cache, const v1::ListCacheEntriesRequest& request) {
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  if (!request.page_token().empty() && !IsSha256(request.page_token())) {
    return Invalid("page_token did not come from an earlier page");
  }
  // Ask for one extra entry, to learn whether this is the last page.
  ASSIGN_OR_RETURN(std::vector<cache::Entry> entries,
                   ListWellFormed(cache, request.page_token(), size + 1));
  v1::ListCacheEntriesResponse response;
  if (entries.size() > size) {
    entries.pop_back();
    response.set_next_page_token(entries.back().key);
  }
  for (const cache::Entry& entry : entries) {
    auto& listed = *response.add_entries();
    listed.set_key(entry.key);
    listed.set_digest(entry.digest);
    listed.set_size_bytes(entry.size);
    listed.set_label(Printable(entry.label));
    listed.set_last_use_micros(absl::ToUnixMicros(entry.last_use));
  }
  return response;
}

absl::StatusOr<v1::ClearCacheResponse> Clear(cache::Cache& cache) {
  ASSIGN_OR_RETURN(const int64_t removed, cache.Clear());
  v1::ClearCacheResponse response;
  response.set_removed_entries(removed);
  return response;
}

absl::StatusOr<v1::VerifyCacheResponse> Verify(cache::Cache& cache) {
  const absl::StatusOr<cache::Verification> found = cache.Verify();
  if (!found.ok()) return Failure(found.status(), "cannot verify the cache");
  v1::VerifyCacheResponse response;
  response.set_intact_entries(found->intact);
  response.set_damaged_entries(found->damaged);
  response.set_database_damage(found->database_damage);
  return response;
}

absl::StatusOr<v1::TrimCacheResponse> Trim(cache::Cache& cache,
                                           const v1::TrimCacheRequest& request) {
  if (request.unused_seconds() < 0 || request.max_bytes() < 0) {
    return Invalid("unused_seconds and max_bytes cannot be negative");
  }
  const absl::StatusOr<cache::Usage> removed = cache.Trim(
      request.has_unused_seconds() ? absl::Now() - absl::Seconds(request.unused_seconds())
                                   : absl::InfinitePast(),
      request.has_max_bytes() ? request.max_bytes() : std::numeric_limits<int64_t>::max());
  if (!removed.ok()) return Failure(removed.status(), "cannot trim the cache");
  v1::TrimCacheResponse response;
  response.set_removed_entries(removed->entries);
  response.set_freed_bytes(removed->bytes);
  return response;
}

absl::StatusOr<v1::ImportCacheEntriesResponse> Import(
    cache::Cache& cache, TuningRecords& tunings, const v1::ImportCacheEntriesRequest& request) {
  for (const v1::CacheEntry& entry : request.entries()) RETURN_IF_ERROR(Check(entry));
  for (const v1::CacheEntry& entry : request.entries()) {
    // The winners for other devices must not be lost.
    const absl::Status kept =
        IsLabelOfTuning(entry.label())
            ? tunings.Merge(entry.key(), *RecordIn(entry))
            : cache.Keep(entry.key(), entry.digest(), entry.artifact(), entry.label());
    if (!kept.ok()) return Failure(kept, "cannot keep " + entry.label());
  }
  return v1::ImportCacheEntriesResponse();
}

}  // namespace stencild::server
