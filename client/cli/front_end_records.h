// The user's records of GT4Py's front ends, which `stencilctl cache` moves and removes.
//
// They are files in the user's own cache folder, and never pass through a daemon, which could not
// check them. client/python/stencild/_records.py writes and reads them.

#ifndef STENCILD_CLIENT_CLI_FRONT_END_RECORDS_H_
#define STENCILD_CLIENT_CLI_FRONT_END_RECORDS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "stencild/v1/cache_file.pb.h"

namespace stencild::cli {

// Returns this user's records, in the order of their kinds and names.
absl::StatusOr<std::vector<v1::FrontEndRecord>> ReadFrontEndRecords();

// Returns whether `record` has a kind and a name that this release would give one.
bool IsWellNamed(const v1::FrontEndRecord& record);

// Requires: IsWellNamed(record).
absl::Status WriteFrontEndRecord(const v1::FrontEndRecord& record);

// Returns how many there were.
absl::StatusOr<int64_t> RemoveFrontEndRecords();

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FRONT_END_RECORDS_H_
