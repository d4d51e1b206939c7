#ifndef STENCILD_RUNTIME_SHARED_OBJECT_H_
#define STENCILD_RUNTIME_SHARED_OBJECT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/os/file.h"

namespace stencild::runtime {

// Machine code loaded into this process, normally without a file on any disk.
class SharedObject {
 public:
  static absl::StatusOr<SharedObject> Load(absl::string_view bytes);

  // Like Load(), but goes through a file in `folder`, and leaves that there. perf can find symbols
  // only in files. The file is named after `name` and the digest of `bytes`.
  static absl::StatusOr<SharedObject> LoadThroughFile(absl::string_view bytes,
                                                      const std::string& folder, std::string name);

  absl::StatusOr<void*> Find(const std::string& symbol) const;

 private:
  struct Unload {
    void operator()(void* handle) const;
  };

  absl::Status Open(const std::string& path);

  // dlopen() remembers libraries by path, and a closed descriptor's number is soon reused. Holding
  // it open keeps the path unique.
  FileDescriptor image_;
  std::unique_ptr<void, Unload> handle_;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_SHARED_OBJECT_H_
