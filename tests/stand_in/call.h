// What every function of the stand-in driver does first and last.

#ifndef STENCILD_TESTS_STAND_IN_CALL_H_
#define STENCILD_TESTS_STAND_IN_CALL_H_

#include <cuda.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

namespace stencild::stand_in {

// A device, and its primary context, which is the only kind here.
struct Device {
  int ordinal = 0;
  int architecture = 0;
  size_t allocated_bytes = 0;
  int retained = 0;
  // A kernel's fault, which every later call in the context returns.
  CUresult fault = CUDA_SUCCESS;
};

// As the variables of control.h describe it.
struct Machine {
  std::vector<Device> devices;
  int driver_version = 0;
  size_t memory_bytes = 0;
  bool all_managed = false;
  bool initialized = false;
};

Machine& TheMachine();

// Runs the body of `function` under the driver's one lock, counts it, and returns what ended it.
CUresult CallAtAnyTime(const char* function, absl::FunctionRef<void()> body);
// The same for a function that needs cuInit(),
CUresult Call(const char* function, absl::FunctionRef<void()> body);
// and for one that also needs a current context.
CUresult CallInContext(const char* function, absl::FunctionRef<void(Device&)> body);

// The calling thread's, with the current one last.
std::vector<Device*>& ContextStack();

// Ends the call with `result`, and prints `rule`, if the caller has broken one.
[[noreturn]] void Refuse(CUresult result, const std::string& rule = "");
inline void Require(bool holds, CUresult otherwise, const char* rule) {
  if (!holds) Refuse(otherwise, rule);
}

// For StandInCount().
void Count(const char* what, int64_t change = 1);

// Objects by their handles. A handle is reused at once, as a real driver is free to do.
template <typename Handle, typename T>
class Handles {
 public:
  Handle Add(std::shared_ptr<T> object) {
    // Lower numbers are the special streams.
    uintptr_t number = 0x100;
    while (objects_.contains(number)) number += 0x10;
    objects_[number] = std::move(object);
    return reinterpret_cast<Handle>(number);
  }

  std::shared_ptr<T> Find(Handle handle) const {
    const auto found = objects_.find(reinterpret_cast<uintptr_t>(handle));
    Require(found != objects_.end(), CUDA_ERROR_INVALID_HANDLE, "the handle must be a live one");
    return found->second;
  }

  std::shared_ptr<T> Remove(Handle handle) {
    std::shared_ptr<T> object = Find(handle);
    objects_.erase(reinterpret_cast<uintptr_t>(handle));
    return object;
  }

 private:
  std::map<uintptr_t, std::shared_ptr<T>> objects_;
};

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_CALL_H_
