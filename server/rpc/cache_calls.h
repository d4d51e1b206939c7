// The RPCs of stencild.v1.Daemon that administer the cache. service.proto describes them.

#ifndef STENCILD_SERVER_RPC_CACHE_CALLS_H_
#define STENCILD_SERVER_RPC_CACHE_CALLS_H_

#include "absl/status/statusor.h"
#include "cache/cache.h"
#include "server/tuning/records.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {

absl::Status CheckKey(const std::string& key);

absl::StatusOr<v1::ListCacheEntriesResponse> ListEntries(
    cache::Cache& cache, const v1::ListCacheEntriesRequest& request);

absl::StatusOr<v1::ClearCacheResponse> Clear(cache::Cache& cache);

absl::StatusOr<v1::VerifyCacheResponse> Verify(cache::Cache& cache);

absl::StatusOr<v1::TrimCacheResponse> Trim(cache::Cache& cache,
                                           const v1::TrimCacheRequest& request);

absl::StatusOr<v1::ImportCacheEntriesResponse> Import(cache::Cache& cache, TuningRecords& tunings,
                                                      const v1::ImportCacheEntriesRequest& request);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_CACHE_CALLS_H_
