#include "cache/job_records.h"

#include <filesystem>
#include <utility>

#include "base/status.h"
#include "cache/database_file.h"

namespace stencild::cache {
namespace {

constexpr Format kFormat = {
    .application_id = 0x5354'4E4A,  // "STNJ"
    .version = 1,
    .schema = "CREATE TABLE jobs (number INTEGER PRIMARY KEY, record BLOB NOT NULL);"};

}  // namespace

JobRecords::JobRecords(const std::string& folder, Report report)
    : path_(std::filesystem::path(folder) / "jobs.db"), report_(std::move(report)) {}

absl::StatusOr<std::map<int64_t, std::string>> JobRecords::Load() {
  std::map<int64_t, std::string> records;
  const absl::Status status = Attempt([&] {
    records.clear();
    return database_->Run("SELECT number, record FROM jobs", {}, [&](const Database::Row& row) {
      records[row.Integer(0)] = row.Bytes(1);
    });
  });
  if (absl::IsFailedPrecondition(status)) return Annotate(status, "cannot use " + path_);
  ReportFailure(status);
  return records;
}

void JobRecords::Write(int64_t number, absl::string_view record) {
  ReportFailure(Attempt([&] {
    return database_->Run("REPLACE INTO jobs VALUES (?, ?)", {number, Database::Blob{record}});
  }));
}

void JobRecords::Remove(absl::Span<const int64_t> numbers) {
  if (numbers.empty()) return;
  const auto remove = [&] {
    for (const int64_t number : numbers) {
      RETURN_IF_ERROR(database_->Run("DELETE FROM jobs WHERE number = ?", {number}));
    }
    return absl::OkStatus();
  };
  ReportFailure(Attempt([&] { return database_->Transaction(remove); }));
}

absl::Status JobRecords::Open() {
  if (database_ && !database_->HasMoved()) return absl::OkStatus();
  database_.reset();
  ASSIGN_OR_RETURN(Database database, OpenInFormat(path_, Access::kReadWrite, kFormat));
  RETURN_IF_ERROR(UseWriteAheadLog(database, /*log_pages=*/256));
  database_ = std::move(database);
  return absl::OkStatus();
}

absl::Status JobRecords::Attempt(absl::FunctionRef<absl::Status()> work) {
  absl::Status status = Open();
  if (status.ok()) status = work();
  if (!absl::IsDataLoss(status)) return status;
  database_.reset();
  RETURN_IF_ERROR(SetDatabaseAside(path_));
  report_(
      Annotate(status, absl::StrCat("the damaged job records are now ", path_, kDamagedSuffix)));
  RETURN_IF_ERROR(Open());
  return work();
}

void JobRecords::ReportFailure(const absl::Status& status) {
  if (!status.ok()) report_(Annotate(status, "cannot keep job records in " + path_));
}

}  // namespace stencild::cache
