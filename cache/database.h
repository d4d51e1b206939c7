// A connection to SQLite that reports failures as statuses.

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

  // Valid during the visit alone.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // With kReadOnly, the file is read as it is: nothing is locked, and its log is ignored.
  static absl::StatusOr<Database> Open(const std::string& path, Access access);

  // Runs any number of statements, which take no values.
  absl::Status RunScript(const std::string& sql);

  // Runs one statement with `values` for its question marks. It stays prepared for the next time.
  absl::Status Run(
      absl::string_view sql, std::initializer_list<Value> values = {},
      absl::FunctionRef<void(const Row&)> visit = [](const Row&) {});

  // The first column of the statement's last row, or zero without any.
  absl::StatusOr<int64_t> Integer(absl::string_view sql);

  // Keeps all that `body` does, or nothing.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> body);

  // Whether the file has been removed or renamed since it was opened.
  bool HasMoved();

  // Closing would otherwise move the write-ahead log's contents into the file.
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
