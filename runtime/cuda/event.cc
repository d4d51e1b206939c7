#include "runtime/cuda/event.h"

#include "base/status.h"
#include "runtime/cuda/driver.h"

namespace stencild::runtime::cuda {
namespace {

class Event final : public Fence {
 public:
  Event(const Driver& driver, void* handle) : driver_(driver), handle_(handle) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  // This fails only if the context is ruined, and the event then goes with the context.
  ~Event() override { driver_.destroy_event(handle_).IgnoreError(); }

  absl::Status Record(Stream stream) override {
    absl::Status status = driver_.record_event(handle_, stream.handle);
    if (!status.ok()) status.Update(driver_.synchronize_context());
    return status;
  }

  absl::Status Await(Stream stream) const override {
    return driver_.await_event(stream.handle, handle_, 0);
  }

  absl::StatusOr<bool> IsReached() const override {
    const Result result = driver_.query_event.Try(handle_);
    if (result == kNotReady) return false;
    RETURN_IF_ERROR(driver_.query_event.Check(result));
    return true;
  }

  absl::Status Synchronize() const override { return driver_.synchronize_event(handle_); }

 private:
  const Driver& driver_;
  void* const handle_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Fence>> MakeEvent() {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  void* handle = nullptr;
  RETURN_IF_ERROR(driver->create_event(&handle, kEventDisableTiming));
  return std::make_unique<Event>(*driver, handle);
}

}  // namespace stencild::runtime::cuda
