#include "cache/store.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"

namespace stencild::cache {
namespace {

constexpr int64_t kApplicationId = 0x5354'4E44;  // "STND"
constexpr int64_t kFormatVersion = 1;
constexpr int64_t kPageBytes = 4096;

constexpr absl::string_view kSchema = R"(
  CREATE TABLE blobs (digest TEXT PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE entries (
    key TEXT PRIMARY KEY, digest TEXT NOT NULL, size INTEGER NOT NULL, label TEXT NOT NULL,
    last_use INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX entries_by_use ON entries (last_use);
  CREATE INDEX entries_by_digest ON entries (digest);
  CREATE TRIGGER release_blob AFTER DELETE ON entries
    WHEN NOT EXISTS (SELECT 1 FROM entries WHERE digest = old.digest)
    BEGIN DELETE FROM blobs WHERE digest = old.digest; END;
)";

// Returns whether the database is still empty.
absl::StatusOr<bool> CheckFormat(Database& database) {
  ASSIGN_OR_RETURN(const int64_t id, database.Integer("PRAGMA application_id"));
  ASSIGN_OR_RETURN(const int64_t version, database.Integer("PRAGMA user_version"));
  if (id == kApplicationId && version > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("it has format ", version, ", and this stencild reads format ", kFormatVersion,
                     ": upgrade stencild, or use another folder"));
  }
  ASSIGN_OR_RETURN(const int64_t tables, database.Integer("SELECT count(*) FROM sqlite_schema"));
  if (id == 0 && tables == 0) return true;
  if (id == kApplicationId && version == kFormatVersion) return false;
  return absl::DataLossError("the database is not a cache of stencild");
}

absl::StatusOr<std::optional<std::string>> LookUp(Database& database, absl::string_view sql,
                                                  absl::string_view name) {
  std::optional<std::string> found;
  RETURN_IF_ERROR(
      database.Run(sql, {name}, [&](const Database::Row& row) { found = row.Bytes(0); }));
  return found;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path, Access access,
                                                   int64_t capacity) {
  std::error_code ignored;
  const bool had_log = std::filesystem::exists(path + "-wal", ignored);
  ASSIGN_OR_RETURN(Database database, Database::Open(path, access));
  // No second connection can then race with a checkpoint or hold one up, and the log's index lives
  // in memory, where a full disk cannot harm it. This must precede the first read.
  RETURN_IF_ERROR(database.RunScript("PRAGMA locking_mode = EXCLUSIVE"));
  const absl::StatusOr<bool> is_new = CheckFormat(database);
  if (!is_new.ok()) {
    if (had_log) database.LeaveLogOnClose();
    return is_new.status();
  }
  if (*is_new && access == Access::kReadOnly) return absl::UnavailableError("it is empty");
  std::unique_ptr<Store> store(new Store(std::move(database), access, capacity));
  if (store->writable()) RETURN_IF_ERROR(store->PrepareToWrite(*is_new));
  return store;
}

Store::Store(Database database, Access access, int64_t capacity)
    : database_(std::move(database)), access_(access), capacity_(capacity) {}

absl::Status Store::PrepareToWrite(bool is_new) {
  if (is_new) {
    // An empty cache has nothing to lose, and the first compilation is waiting: skip the syncs.
    RETURN_IF_ERROR(database_.RunScript(
        absl::StrCat("PRAGMA synchronous = OFF; PRAGMA page_size = ", kPageBytes,
                     "; PRAGMA auto_vacuum = FULL")));
    RETURN_IF_ERROR(database_.Transaction([&] {
      return database_.RunScript(absl::StrCat(kSchema, "PRAGMA application_id = ", kApplicationId,
                                              "; PRAGMA user_version = ", kFormatVersion));
    }));
  }
  const int64_t log_pages = std::clamp<int64_t>(capacity_ / 8 / kPageBytes, 16, 1000);
  RETURN_IF_ERROR(database_.RunScript(absl::StrCat(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
      "PRAGMA wal_autocheckpoint = ",
      log_pages, "; PRAGMA journal_size_limit = ", log_pages * kPageBytes)));
  ASSIGN_OR_RETURN(clock_, database_.Integer("SELECT max(last_use) FROM entries"));
  // The capacity may have been larger last time.
  return database_.Transaction([&] { return EvictDownTo(capacity_); });
}

absl::StatusOr<std::optional<std::string>> Store::DigestOf(absl::string_view key) {
  return LookUp(database_, "SELECT digest FROM entries WHERE key = ?", key);
}

absl::StatusOr<std::optional<std::string>> Store::BlobOf(absl::string_view digest) {
  return LookUp(database_, "SELECT bytes FROM blobs WHERE digest = ?", digest);
}

void Store::Touch(absl::string_view key) {
  if (writable()) unwritten_uses_[key] = Tick();
}

absl::Status Store::WriteUses() {
  if (unwritten_uses_.empty()) return absl::OkStatus();
  // They are dropped even if the write fails, so that they never stand in a blob's way twice.
  const auto uses = std::exchange(unwritten_uses_, {});
  return database_.Transaction([&]() -> absl::Status {
    for (const auto& [key, time] : uses) {
      RETURN_IF_ERROR(database_.Run("UPDATE entries SET last_use = ? WHERE key = ?", {time, key}));
    }
    return absl::OkStatus();
  });
}

absl::Status Store::Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                           absl::string_view label) {
  const auto size = static_cast<int64_t>(blob.size());
  if (size > capacity_) {
    return absl::OutOfRangeError(
        absl::StrCat("its ", size, " bytes exceed the capacity of ", capacity_));
  }
  RETURN_IF_ERROR(WriteUses());
  return database_.Transaction([&]() -> absl::Status {
    RETURN_IF_ERROR(database_.Run("DELETE FROM entries WHERE key = ?", {key}));
    RETURN_IF_ERROR(EvictDownTo(capacity_ - size));
    // Replacing a blob of the same digest mends it, should it be damaged.
    RETURN_IF_ERROR(
        database_.Run("REPLACE INTO blobs VALUES (?, ?)", {digest, Database::Blob{blob}}));
    return database_.Run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                         {key, digest, size, label, Tick()});
  });
}

absl::Status Store::Remove(absl::string_view digest) {
  return database_.Run("DELETE FROM entries WHERE digest = ?", {digest});
}

absl::StatusOr<std::vector<Entry>> Store::List(absl::string_view after_key, int limit) {
  std::vector<Entry> entries;
  RETURN_IF_ERROR(database_.Run(
      "SELECT key, digest, size, label, last_use FROM entries WHERE key > ? ORDER BY key LIMIT ?",
      {after_key, int64_t{limit}}, [&](const Database::Row& row) {
        const auto recent = unwritten_uses_.find(row.Bytes(0));
        const int64_t last_use = recent == unwritten_uses_.end() ? row.Integer(4) : recent->second;
        entries.push_back({row.Bytes(0), row.Bytes(1), row.Integer(2), row.Bytes(3),
                           absl::FromUnixMicros(last_use)});
      }));
  return entries;
}

absl::StatusOr<Usage> Store::Measure() {
  Usage usage;
  ASSIGN_OR_RETURN(usage.entries, database_.Integer("SELECT count(*) FROM entries"));
  ASSIGN_OR_RETURN(usage.bytes, BytesInUse());
  return usage;
}

absl::Status Store::EvictDownTo(int64_t bytes) {
  while (true) {
    ASSIGN_OR_RETURN(const int64_t in_use, BytesInUse());
    if (in_use <= bytes) return absl::OkStatus();
    ASSIGN_OR_RETURN(const int64_t evicted, database_.Integer(R"(
      DELETE FROM entries WHERE key = (SELECT key FROM entries ORDER BY last_use LIMIT 1)
      RETURNING 1)"));
    if (evicted == 0) return absl::OkStatus();
  }
}

absl::StatusOr<int64_t> Store::BytesInUse() {
  ASSIGN_OR_RETURN(const int64_t pages, database_.Integer("PRAGMA page_count"));
  ASSIGN_OR_RETURN(const int64_t free_pages, database_.Integer("PRAGMA freelist_count"));
  return (pages - free_pages) * kPageBytes;
}

int64_t Store::Tick() {
  clock_ = std::max(clock_ + 1, absl::ToUnixMicros(absl::Now()));
  return clock_;
}

}  // namespace stencild::cache
