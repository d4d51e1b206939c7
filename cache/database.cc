#include "cache/database.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"

namespace stencild::cache {
namespace {

int Bind(sqlite3_stmt* statement, int place, const Database::Value& value) {
  // A null pointer would bind NULL.
  const auto data = [](absl::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* text = std::get_if<absl::string_view>(&value)) {
    return sqlite3_bind_text64(statement, place, data(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<Database::Blob>(&value)) {
    return sqlite3_bind_blob64(statement, place, data(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_int64(statement, place, std::get<int64_t>(value));
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(statement_, column));
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<Database> Database::Open(const std::string& path, Access access) {
  const bool writes = access == Access::kReadWrite;
  const std::string uri = absl::StrCat(
      "file:", absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}, {"/", "%2F"}}),
      writes ? "" : "?immutable=1");
  const int mode = writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(uri.c_str(), &connection, mode | SQLITE_OPEN_URI, nullptr);
  Database database;
  database.connection_.reset(connection);
  RETURN_IF_ERROR(database.Check(code));
  if (writes && sqlite3_db_readonly(connection, "main") == 1) {
    return absl::UnavailableError("the database is read-only");
  }
  return database;
}

absl::Status Database::RunScript(const std::string& sql) {
  return Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Run(absl::string_view sql, std::initializer_list<Value> values,
                           absl::FunctionRef<void(const Row&)> visit) {
  auto& prepared = statements_[sql];
  sqlite3_stmt* statement = prepared.get();
  if (statement == nullptr) {
    RETURN_IF_ERROR(Check(sqlite3_prepare_v2(connection_.get(), sql.data(),
                                             static_cast<int>(sql.size()), &statement, nullptr)));
    prepared.reset(statement);
  }
  // A statement that is not reset would keep the write-ahead log from being recycled.
  const absl::Cleanup reset = [&] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int place = 0;
  for (const Value& value : values) RETURN_IF_ERROR(Check(Bind(statement, ++place, value)));
  while (true) {
    const int code = sqlite3_step(statement);
    if (code != SQLITE_ROW) return Check(code);
    visit(Row(statement));
  }
}

absl::StatusOr<int64_t> Database::Integer(absl::string_view sql) {
  int64_t value = 0;
  RETURN_IF_ERROR(Run(sql, {}, [&](const Row& row) { value = row.Integer(0); }));
  return value;
}

absl::Status Database::Transaction(absl::FunctionRef<absl::Status()> body) {
  RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // After some failures SQLite has rolled back by itself.
  if (sqlite3_get_autocommit(connection_.get()) == 0) status.Update(Run("ROLLBACK"));
  return status;
}

bool Database::HasMoved() {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::LeaveLogOnClose() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

absl::Status Database::Check(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_DONE:
      return absl::OkStatus();
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    // Our statements are fixed, so a missing table or a broken constraint is the file's fault.
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
      return absl::DataLossError(sqlite3_errmsg(connection_.get()));
    case SQLITE_BUSY:
      return absl::FailedPreconditionError("another process has locked the database");
    default:
      break;
  }
  // SQLite reports a full quota, and a file that it has no room to create, as other faults.
  const int error = code == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(connection_.get());
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) {
    return absl::UnavailableError(sqlite3_errmsg(connection_.get()));
  }
  return absl::UnavailableError(
      absl::StrCat("its disk is full (", std::generic_category().message(error),
                   "); free some space there, or run 'stencilctl cache clear', which needs none"));
}

}  // namespace stencild::cache
