#include "cache/database_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/status.h"

namespace stencild::cache {
namespace {

// The database must be removed or renamed first. SQLite discards a log without a database, but
// would trust a database that has lost its log.
constexpr std::array kFileSuffixes = {"", "-wal", "-journal"};

// Returns whether the database is still empty.
absl::StatusOr<bool> CheckFormat(Database& database, const Format& format) {
  ASSIGN_OR_RETURN(const int64_t id, database.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
  if (id == format.application_id && version > format.version) {
    return absl::FailedPreconditionError(
        absl::StrCat("it has format ", version, ", and this stencild reads format ", format.version,
                     ": upgrade stencild, or use another folder"));
  }
  ASSIGN_OR_RETURN(const int64_t tables, database.Integer("SELECT count(*) FROM sqlite_schema"));
  if (id == 0 && tables == 0) return true;
  if (id == format.application_id && version == format.version) return false;
  return absl::DataLossError("the file is another kind of database");
}

absl::Status MakeTables(Database& database, const Format& format) {
  // An empty file has nothing to lose, and the first request is waiting: skip the syncs.
  RETURN_IF_ERROR(database.RunScript(absl::StrCat(
      "PRAGMA synchronous = OFF; PRAGMA page_size = ", kPageBytes, "; PRAGMA auto_vacuum = FULL")));
  return database.Transaction([&] {
    return database.RunScript(absl::StrCat(format.schema,
                                           "PRAGMA application_id = ", format.application_id,
                                           "; PRAGMA user_version = ", format.version));
  });
}

}  // namespace

absl::StatusOr<Database> OpenInFormat(const std::string& path, Access access,
                                      const Format& format) {
  std::error_code ignored;
  const bool had_log = std::filesystem::exists(path + "-wal", ignored);
  ASSIGN_OR_RETURN(Database database, Database::Open(path, access));
  // With exclusive locking, no second connection can race with a checkpoint or delay one, and the
  // log's index is in memory, where a full disk cannot harm it. This must precede the first read.
  RETURN_IF_ERROR(database.RunScript("PRAGMA locking_mode = EXCLUSIVE"));
  const absl::StatusOr<bool> is_new = CheckFormat(database, format);
  if (!is_new.ok()) {
    if (had_log) database.LeaveLogOnClose();
    return is_new.status();
  }
  if (*is_new && access == Access::kReadOnly) return absl::UnavailableError("it is empty");
  if (*is_new) RETURN_IF_ERROR(MakeTables(database, format));
  return database;
}

absl::Status UseWriteAheadLog(Database& database, int64_t log_pages) {
  return database.RunScript(absl::StrCat(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
      "PRAGMA wal_autocheckpoint = ",
      log_pages, "; PRAGMA journal_size_limit = ", log_pages * kPageBytes));
}

absl::Status RemoveDatabase(const std::string& path) {
  for (const char* suffix : kFileSuffixes) {
    if (std::remove((path + suffix).c_str()) != 0 && errno != ENOENT) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot remove ", path, suffix));
    }
  }
  return absl::OkStatus();
}

absl::Status SetDatabaseAside(const std::string& path) {
  const std::string aside = path + kDamagedSuffix;
  absl::Status status = RemoveDatabase(aside);
  for (const char* suffix : kFileSuffixes) {
    if (status.ok() && std::rename((path + suffix).c_str(), (aside + suffix).c_str()) != 0 &&
        errno != ENOENT) {
      status = absl::ErrnoToStatus(errno, "cannot set the damaged database aside");
    }
  }
  return status.ok() ? status : absl::UnavailableError(status.message());
}

}  // namespace stencild::cache
