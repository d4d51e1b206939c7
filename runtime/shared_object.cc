#include "runtime/shared_object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "base/sha256.h"
#include "base/status.h"

namespace stencild::runtime {

void SharedObject::Unload::operator()(void* handle) const { dlclose(handle); }

absl::StatusOr<SharedObject> SharedObject::Load(absl::string_view bytes) {
  SharedObject object;
  ASSIGN_OR_RETURN(object.image_, MemoryFile(bytes));
  RETURN_IF_ERROR(object.Open(object.image_.path()));
  return object;
}

absl::StatusOr<SharedObject> SharedObject::LoadThroughFile(absl::string_view bytes,
                                                           const std::string& folder,
                                                           std::string name) {
  constexpr size_t kMostNameBytes = 100;
  constexpr size_t kDigitsOfADigest = 32;
  name.resize(std::min(name.size(), kMostNameBytes));
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  const std::string path =
      absl::StrCat(folder, "/", name, ".", Sha256(bytes).substr(0, kDigitsOfADigest), ".so");
  // Other ranks may be writing or loading the same file.
  std::string draft = path + ".XXXXXX";
  const FileDescriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot write the code to " + folder);
  absl::Status status = WriteAll(file.get(), bytes);
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) {
    status = absl::ErrnoToStatus(errno, "cannot rename it");
  }
  if (!status.ok()) {
    unlink(draft.c_str());
    return Annotate(status, draft);
  }
  SharedObject object;
  RETURN_IF_ERROR(object.Open(path));
  return object;
}

absl::Status SharedObject::Open(const std::string& path) {
  handle_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (handle_ != nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot load the compiled stencil: ", dlerror()));
}

absl::StatusOr<void*> SharedObject::Find(const std::string& symbol) const {
  void* address = dlsym(handle_.get(), symbol.c_str());
  if (address == nullptr) return absl::DataLossError("the artifact lacks the kernel " + symbol);
  return address;
}

}  // namespace stencild::runtime
