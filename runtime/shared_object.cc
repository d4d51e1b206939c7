#include "runtime/shared_object.h"

#include <dlfcn.h>

#include "base/status.h"

namespace stencild::runtime {

void SharedObject::Unload::operator()(void* handle) const { dlclose(handle); }

absl::StatusOr<SharedObject> SharedObject::Load(absl::string_view bytes) {
  SharedObject object;
  ASSIGN_OR_RETURN(object.image_, MemoryFile(bytes));
  object.handle_.reset(dlopen(object.image_.path().c_str(), RTLD_NOW | RTLD_LOCAL));
  if (object.handle_ == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot load the compiled stencil: ", dlerror()));
  }
  return object;
}

absl::StatusOr<void*> SharedObject::Find(const std::string& symbol) const {
  void* address = dlsym(handle_.get(), symbol.c_str());
  if (address == nullptr) return absl::DataLossError("the artifact lacks the kernel " + symbol);
  return address;
}

}  // namespace stencild::runtime
