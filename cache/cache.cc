#include "cache/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "cache/database_file.h"
#include "cache/store.h"

namespace stencild::cache {
namespace {

constexpr absl::Duration kPinDuration = absl::Minutes(1);
constexpr int64_t kMaxPinnedBytes = int64_t{512} << 20;

// Creates `folder` if it is missing. Fails with UNAVAILABLE if the disk is full or read-only, which
// may be temporary, and with FAILED_PRECONDITION otherwise.
absl::Status CreateFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) chmod(folder.c_str(), S_IRWXU);
  if (!error) return absl::OkStatus();
  const bool may_pass =
      error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EROFS;
  return {may_pass ? absl::StatusCode::kUnavailable : absl::StatusCode::kFailedPrecondition,
          "cannot create the folder: " + error.message()};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cache>> Cache::Open(CacheOptions options) {
  std::unique_ptr<Cache> cache(new Cache(std::move(options)));
  const absl::MutexLock lock(&cache->mutex_);
  const absl::Status status = cache->Reopen();
  if (absl::IsFailedPrecondition(status)) {
    return Annotate(status, "cannot use the cache in " + cache->options_.folder);
  }
  cache->Report(status, "cannot write to it");
  cache->last_error_ = status;
  return cache;
}

Cache::Cache(CacheOptions options)
    : options_(std::move(options)),
      path_(std::filesystem::path(options_.folder) / "cache.db"),
      pinned_(kPinDuration, kMaxPinnedBytes) {}

Cache::~Cache() {
  const absl::MutexLock lock(&mutex_);
  if (store_ != nullptr && !store_->HasMoved()) Report(store_->WriteUses(), "cannot record uses");
}

std::optional<std::string> Cache::Find(absl::string_view key) {
  const absl::MutexLock lock(&mutex_);
  if (!HasStore()) return std::nullopt;
  const absl::StatusOr<std::optional<std::string>> found = store_->DigestOf(key);
  if (!Succeeded(found.status(), "cannot look up a key")) return std::nullopt;
  const std::optional<std::string>& digest = *found;
  if (!digest) return std::nullopt;
  SharedBlob blob = ReadLocked(*digest);
  if (blob == nullptr) return std::nullopt;
  pinned_.Pin(*digest, std::move(blob), absl::Now());
  store_->Touch(key);
  return digest;
}

std::string Cache::Put(absl::string_view key, std::string blob, absl::string_view label) {
  const std::string digest = Sha256(blob);
  const auto shared = std::make_shared<const std::string>(std::move(blob));
  const absl::MutexLock lock(&mutex_);
  Insert(key, digest, *shared, label).IgnoreError();
  pinned_.Pin(digest, shared, absl::Now());
  return digest;
}

absl::Status Cache::Keep(absl::string_view key, absl::string_view digest, absl::string_view blob,
                         absl::string_view label) {
  const absl::MutexLock lock(&mutex_);
  return Insert(key, digest, blob, label);
}

SharedBlob Cache::Read(const std::string& digest) {
  const absl::MutexLock lock(&mutex_);
  return HasStore() ? ReadLocked(digest) : pinned_.Find(digest);
}

absl::StatusOr<std::vector<Entry>> Cache::List(absl::string_view after_key, int limit) {
  const absl::MutexLock lock(&mutex_);
  if (!HasStore()) return std::vector<Entry>();
  absl::StatusOr<std::vector<Entry>> entries = store_->List(after_key, limit);
  if (Succeeded(entries.status(), "cannot list it")) return entries;
  return absl::InternalError(absl::StrCat("cannot list the cache: ", entries.status().message()));
}

std::vector<Entry> Cache::ListLabelled(absl::string_view prefix, int limit) {
  const absl::MutexLock lock(&mutex_);
  if (!HasStore()) return {};
  absl::StatusOr<std::vector<Entry>> entries = store_->ListLabelled(prefix, limit);
  if (!Succeeded(entries.status(), "cannot list it")) return {};
  return *std::move(entries);
}

absl::StatusOr<int64_t> Cache::Clear() {
  const int64_t entries = Measure().entries;
  const absl::MutexLock lock(&mutex_);
  // Delete the files, which works on a full disk, whereas deleting rows does not.
  store_.reset();
  absl::Status status = LockFolder();
  if (status.ok()) status = RemoveDatabase(path_);
  if (status.ok()) status = RemoveDatabase(path_ + kDamagedSuffix);
  Report(Reopen(), "cannot write to it");
  if (!status.ok()) return status;
  return entries;
}

absl::StatusOr<Usage> Cache::Trim(absl::Time time, int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  const auto trim = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) -> absl::StatusOr<Usage> {
    if (!HasStore() || !store_->writable()) RETURN_IF_ERROR(Reopen());
    ASSIGN_OR_RETURN(const Usage before, store_->Measure());
    RETURN_IF_ERROR(store_->Trim(time, bytes));
    ASSIGN_OR_RETURN(const Usage after, store_->Measure());
    return Usage{before.entries - after.entries, before.bytes - after.bytes};
  };
  absl::StatusOr<Usage> removed = trim();
  Succeeded(removed.status(), "cannot trim it");
  return removed;
}

absl::StatusOr<Verification> Cache::Verify() {
  {
    const absl::MutexLock lock(&mutex_);
    if (!HasStore()) RETURN_IF_ERROR(Reopen());
    absl::Status status = store_->CheckIntegrity();
    if (!Succeeded(status, "its check failed")) {
      if (!absl::IsDataLoss(status)) return status;
      return Verification{.database_damage = std::string(status.message())};
    }
  }
  constexpr int kPage = 1000;
  Verification verification;
  for (std::string last_key;;) {
    ASSIGN_OR_RETURN(const std::vector<Entry> entries, List(last_key, kPage));
    if (entries.empty()) return verification;
    last_key = entries.back().key;
    for (const Entry& entry : entries) {
      const absl::MutexLock lock(&mutex_);
      if (!HasStore()) return absl::UnavailableError("its database cannot be opened");
      // It may have been evicted since it was listed.
      if (store_->DigestOf(entry.key).value_or(entry.digest) != entry.digest) continue;
      ++(VerifyEntry(entry) ? verification.intact : verification.damaged);
    }
  }
}

bool Cache::VerifyEntry(const Entry& entry) {
  const SharedBlob blob = ReadFromDisk(entry.digest);
  if (blob == nullptr) {
    if (store_ != nullptr) Succeeded(store_->Remove(entry.digest), "cannot remove an entry");
    return false;
  }
  const bool is_text =
      IsUtf8(entry.label) && std::ranges::none_of(entry.label, absl::ascii_iscntrl);
  if (is_text && entry.size == blob->size()) return true;
  Succeeded(store_->Describe(entry.key, std::ssize(*blob), Printable(entry.label)),
            "cannot repair an entry");
  return false;
}

absl::Status Cache::last_error() const {
  const absl::MutexLock lock(&mutex_);
  return last_error_;
}

Usage Cache::Measure() {
  const absl::MutexLock lock(&mutex_);
  if (!HasStore()) return {};
  const absl::StatusOr<Usage> usage = store_->Measure();
  return Succeeded(usage.status(), "cannot measure it") ? *usage : Usage();
}

int64_t Cache::faults() const {
  const absl::MutexLock lock(&mutex_);
  return faults_;
}

absl::Status Cache::LockFolder() {
  std::error_code ignored;
  if (folder_lock_.valid() &&
      std::filesystem::equivalent(folder_lock_.path(), options_.folder, ignored)) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CreateFolder(options_.folder));
  // Lock the folder itself, because a lock file could not be created on a read-only disk.
  FileDescriptor folder(open(options_.folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid() || flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(
        errno == EWOULDBLOCK
            ? "another stencild is using it: connect to that one, stop it, or use another folder"
            : "cannot lock the folder: " + std::generic_category().message(errno));
  }
  folder_lock_ = std::move(folder);
  return absl::OkStatus();
}

absl::Status Cache::Reopen() {
  store_.reset();
  RETURN_IF_ERROR(LockFolder());
  auto store = Store::Open(path_, Access::kReadWrite, options_.capacity);
  if (absl::IsDataLoss(store.status())) {
    Report(store.status(), "cannot open it");
    RETURN_IF_ERROR(SetAside());
    store = Store::Open(path_, Access::kReadWrite, options_.capacity);
  }
  absl::Status status = store.status();
  if (absl::IsUnavailable(status)) store = Store::Open(path_, Access::kReadOnly, options_.capacity);
  if (absl::IsFailedPrecondition(store.status())) return store.status();
  if (store.ok()) store_ = *std::move(store);
  return status;
}

absl::Status Cache::SetAside() {
  store_.reset();
  RETURN_IF_ERROR(SetDatabaseAside(path_));
  options_.report(absl::DataLossError("the damaged cache is now " + path_ + kDamagedSuffix));
  return absl::OkStatus();
}

bool Cache::HasStore() {
  if (store_ != nullptr && store_->HasMoved()) {
    Report(absl::NotFoundError("the database was removed"), "starting afresh");
    Report(Reopen(), "cannot write to it");
  }
  return store_ != nullptr;
}

absl::Status Cache::Insert(absl::string_view key, absl::string_view digest, absl::string_view blob,
                           absl::string_view label) {
  const auto attempt = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    // If the store is not writable, reopen it, in case the disk has recovered.
    absl::Status status = HasStore() && store_->writable() ? absl::OkStatus() : Reopen();
    if (status.ok()) status = store_->Insert(key, digest, blob, label);
    Succeeded(status, absl::StrCat("cannot keep ", label));
    return status;
  };
  absl::Status status = attempt();
  if (absl::IsDataLoss(status)) status = attempt();
  // A blob that exceeds the capacity is not a fault of the disk.
  if (!absl::IsOutOfRange(status)) last_error_ = status;
  return status;
}

SharedBlob Cache::ReadLocked(const std::string& digest) {
  SharedBlob pinned = pinned_.Find(digest);
  return pinned != nullptr ? pinned : ReadFromDisk(digest);
}

SharedBlob Cache::ReadFromDisk(const std::string& digest) {
  absl::StatusOr<std::optional<std::string>> found = store_->BlobOf(digest);
  if (!Succeeded(found.status(), "cannot read a blob")) return nullptr;
  std::optional<std::string>& blob = *found;
  if (!blob) return nullptr;
  if (Sha256(*blob) == digest) return std::make_shared<const std::string>(*std::move(blob));
  Report(absl::DataLossError("its bytes have another digest"), "discarding blob " + digest);
  Succeeded(store_->Remove(digest), "cannot remove a blob");
  return nullptr;
}

bool Cache::Succeeded(const absl::Status& status, absl::string_view action) {
  Report(status, action);
  if (absl::IsDataLoss(status)) {
    const absl::Status set_aside = SetAside();
    Report(set_aside.ok() ? Reopen() : set_aside, "cannot rebuild it");
  }
  return status.ok();
}

void Cache::Report(const absl::Status& status, absl::string_view action) {
  if (status.ok()) return;
  ++faults_;
  options_.report(Annotate(status, absl::StrCat("cache in ", options_.folder, ": ", action)));
}

}  // namespace stencild::cache
