#include "cache/store.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "cache/database_file.h"

namespace stencild::cache {
namespace {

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

constexpr Format kFormat = {.application_id = 0x5354'4E44,  // "STND"
                            .version = 1,
                            .schema = kSchema};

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
  ASSIGN_OR_RETURN(Database database, OpenInFormat(path, access, kFormat));
  std::unique_ptr<Store> store(new Store(std::move(database), access, capacity));
  if (store->writable()) RETURN_IF_ERROR(store->PrepareToWrite());
  return store;
}

Store::Store(Database database, Access access, int64_t capacity)
    : database_(std::move(database)), access_(access), capacity_(capacity) {}

absl::Status Store::PrepareToWrite() {
  const int64_t log_pages = std::clamp<int64_t>(capacity_ / 8 / kPageBytes, 16, 1000);
  RETURN_IF_ERROR(UseWriteAheadLog(database_, log_pages));
  ASSIGN_OR_RETURN(clock_, database_.Integer("SELECT max(last_use) FROM entries"));
  // The capacity may have been larger when the cache was last open.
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
  // Drop the pending uses even if writing them fails, so that they cannot block a second insertion.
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
    // REPLACE also repairs an existing blob with this digest, if that is damaged.
    RETURN_IF_ERROR(
        database_.Run("REPLACE INTO blobs VALUES (?, ?)", {digest, Database::Blob{blob}}));
    return database_.Run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                         {key, digest, size, label, Tick()});
  });
}

absl::Status Store::Describe(absl::string_view key, int64_t size, absl::string_view label) {
  return database_.Run("UPDATE entries SET size = ?, label = ? WHERE key = ?", {size, label, key});
}

absl::Status Store::Remove(absl::string_view digest) {
  return database_.Run("DELETE FROM entries WHERE digest = ?", {digest});
}

absl::Status Store::Trim(absl::Time time, int64_t bytes) {
  RETURN_IF_ERROR(WriteUses());
  RETURN_IF_ERROR(database_.Transaction([&]() -> absl::Status {
    RETURN_IF_ERROR(
        database_.Run("DELETE FROM entries WHERE last_use < ?", {absl::ToUnixMicros(time)}));
    return EvictDownTo(bytes);
  }));
  return database_.RunScript("PRAGMA wal_checkpoint(TRUNCATE)");
}

absl::Status Store::CheckIntegrity() {
  // Drop SQLite's cached pages, which would hide damage to the file.
  RETURN_IF_ERROR(database_.RunScript("PRAGMA shrink_memory"));
  std::string verdict;
  RETURN_IF_ERROR(database_.Run("PRAGMA integrity_check(1)", {},
                                [&](const Database::Row& row) { verdict = row.Bytes(0); }));
  return verdict == "ok" ? absl::OkStatus() : absl::DataLossError(verdict);
}

absl::StatusOr<std::vector<Entry>> Store::List(absl::string_view after_key, int limit) {
  return Select("WHERE key > ? ORDER BY key LIMIT ?", after_key, limit);
}

// The plus sign keeps SQLite from walking the index of uses, which is slower than a scan.
absl::StatusOr<std::vector<Entry>> Store::ListLabelled(absl::string_view prefix, int limit) {
  return Select("WHERE substr(label, 1, length(?1)) = ?1 ORDER BY +last_use DESC LIMIT ?2", prefix,
                limit);
}

absl::StatusOr<std::vector<Entry>> Store::Select(absl::string_view clause, absl::string_view text,
                                                 int limit) {
  std::vector<Entry> entries;
  RETURN_IF_ERROR(database_.Run(
      absl::StrCat("SELECT key, digest, size, label, last_use FROM entries ", clause),
      {text, int64_t{limit}}, [&](const Database::Row& row) {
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
