// A thin wrapper around an SQLite connection, which reports failures as absl::Status.

#ifndef STENCILD_CACHE_DATABASE_H_
#define STENCILD_CACHE_DATABASE_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct sqlite3;
struct sqlite3_stmt;

namespace stencild::cache {

enum class Access { kReadOnly, kReadWrite };

// Errors are DATA_LOSS if the file is damaged, FAILED_PRECONDITION if another process has locked
// it, and UNAVAILABLE if the disk fails. Not thread-safe.
class Database {
 public:
  struct Blob {
    absl::string_view bytes;
  };
  using Value = std::variant<int64_t, absl::string_view, Blob>;

  // A row of a result. It is valid only during the call of `visit`.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // With kReadOnly, the file is treated as immutable: it is not locked, and its write-ahead log is
  // ignored.
  static absl::StatusOr<Database> Open(const std::string& path, Access access);

  // Runs any number of SQL statements, which must have no parameters.
  absl::Status RunScript(const std::string& sql);

  // Runs one SQL statement with `values` bound to its question marks, and calls `visit` for each
  // row. The prepared statement is kept for reuse.
  absl::Status Run(
      absl::string_view sql, std::initializer_list<Value> values = {},
      absl::FunctionRef<void(const Row&)> visit = [](const Row&) {});

  // Runs an SQL statement, and returns the first column of its last row, or zero if it has no rows.
  absl::StatusOr<int64_t> Integer(absl::string_view sql);

  // Runs `body` in a transaction. It commits if `body` returns OK, and rolls back otherwise.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> body);

  // Returns whether the file has been removed or renamed since it was opened.
  bool HasMoved();

  // Disables the checkpoint on closing, which would copy the write-ahead log into the file.
  void LeaveLogOnClose();

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Database() = default;
  absl::Status Check(int code) const;

  std::unique_ptr<sqlite3, Closer> connection_;
  absl::flat_hash_map<std::string, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_DATABASE_H_
