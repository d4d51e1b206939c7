#include "server/access/access_file.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/os/file.h"
#include "base/status.h"
#include "server/log.h"

namespace stencild::server {

absl::StatusOr<std::unique_ptr<AccessFile>> AccessFile::Open(std::string path) {
  std::unique_ptr<AccessFile> file(new AccessFile(std::move(path)));
  const absl::MutexLock lock(&file->mutex_);
  RETURN_IF_ERROR(file->Load());
  return file;
}

std::shared_ptr<const Grants> AccessFile::grants() {
  const absl::MutexLock lock(&mutex_);
  Refresh();
  return grants_;
}

absl::Status AccessFile::last_error() {
  const absl::MutexLock lock(&mutex_);
  Refresh();
  return last_error_;
}

void AccessFile::Refresh() {
  // The clock may have been set back.
  if (absl::AbsDuration(absl::Now() - last_read_) < absl::Seconds(1)) return;
  const absl::Status before = std::exchange(last_error_, Load());
  if (last_error_.ok() || last_error_ == before) return;
  Log(Severity::kWarning, {"access_file_fault"}, last_error_.message(),
      "; the earlier grants stay");
}

absl::Status AccessFile::Load() {
  last_read_ = absl::Now();
  ASSIGN_OR_RETURN(std::string text, ReadFile(path_));
  if (grants_ != nullptr && text == text_) return absl::OkStatus();
  absl::StatusOr<Grants> grants = Grants::Parse(text);
  if (!grants.ok()) return Annotate(grants.status(), path_);
  if (grants_ != nullptr) Log(Severity::kInfo, {"access_file_read"}, "read ", path_, " again");
  for (const std::string& warning : grants->warnings())
    Log(Severity::kWarning, {"access_file_fault"}, warning);
  grants_ = std::make_shared<const Grants>(*std::move(grants));
  text_ = std::move(text);
  return absl::OkStatus();
}

}  // namespace stencild::server
