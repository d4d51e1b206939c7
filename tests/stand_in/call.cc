#include "tests/stand_in/call.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/stand_in/control.h"
#include "tests/stand_in/image.h"

namespace stencild::stand_in {
namespace {

struct Refusal {
  CUresult result;
  std::string rule;
};

struct PlannedFailure {
  // Empty for any.
  std::string function;
  int skip = 0;
  int result = 0;
  bool repeats = false;
};

// The driver's state is never destroyed, since calls may come at exit.
std::mutex& mutex = *new std::mutex;
auto& counts = *new std::map<std::string, int64_t, std::less<>>;

// What every call returns in a forked child, and once the process has begun to exit.
std::atomic<CUresult> gone = CUDA_SUCCESS;

std::string Variable(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

PlannedFailure& ThePlannedFailure() {
  static auto& failure = *[] {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(Variable("STAND_IN_FAIL", ":0"), ':');
    return new PlannedFailure{parts.first, 0, std::stoi(parts.second), true};
  }();
  return failure;
}

void FailIfPlanned(const std::string& function) {
  PlannedFailure& failure = ThePlannedFailure();
  if (failure.result == 0 || (!failure.function.empty() && failure.function != function)) return;
  if (failure.skip-- > 0) return;
  const auto result = static_cast<CUresult>(failure.result);
  if (!failure.repeats) failure = {};
  Refuse(result);
}

// The list ends at the first entry that is no device.
std::vector<int> VisibleDevices(int count) {
  std::vector<int> visible;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    for (int i = 0; i < count; ++i) visible.push_back(i);
    return visible;
  }
  for (const absl::string_view word : absl::StrSplit(list, ',')) {
    int index = 0;
    if (!absl::SimpleAtoi(word, &index) || index < 0 || index >= count) break;
    visible.push_back(index);
  }
  return visible;
}

Machine ReadMachine() {
  Machine machine;
  const std::vector<std::string> architectures =
      absl::StrSplit(Variable("STAND_IN_ARCHITECTURE", "90"), ',');
  for (const size_t index : VisibleDevices(std::stoi(Variable("STAND_IN_DEVICES", "1")))) {
    const int ordinal = machine.devices.size();
    machine.devices.push_back(
        {ordinal, std::stoi(architectures[std::min(index, architectures.size() - 1)])});
  }
  machine.driver_version =
      std::stoi(Variable("STAND_IN_DRIVER_VERSION", std::to_string(kToolkitVersion)));
  machine.memory_bytes = std::stoull(Variable("STAND_IN_MEMORY_BYTES", "17179869184"));
  machine.all_managed = Variable("STAND_IN_ALL_MANAGED", "") == "1";
  return machine;
}

}  // namespace

Machine& TheMachine() {
  static Machine& machine = *new Machine(ReadMachine());
  return machine;
}

std::vector<Device*>& ContextStack() {
  // A thread_local with a destructor would be gone before the main thread's calls at exit.
  static auto& stacks = *new std::map<int, std::vector<Device*>>;
  static int threads = 0;
  thread_local const int thread = threads++;
  return stacks[thread];
}

void Refuse(CUresult result, const std::string& rule) { throw Refusal{result, rule}; }

void Count(const char* what, int64_t change) { counts[what] += change; }

CUresult CallAtAnyTime(const char* function, absl::FunctionRef<void()> body) {
  if (gone != CUDA_SUCCESS) return gone;
  const std::lock_guard lock(mutex);
  const std::string name(absl::StripSuffix(function, "_v2"));
  Count("calls");
  Count(name.c_str());
  try {
    FailIfPlanned(name);
    body();
  } catch (const Refusal& refusal) {
    if (!refusal.rule.empty()) {
      std::fprintf(stderr, "stand-in driver: %s: %s\n", name.c_str(), refusal.rule.c_str());
    }
    return refusal.result;
  }
  return CUDA_SUCCESS;
}

CUresult Call(const char* function, absl::FunctionRef<void()> body) {
  return CallAtAnyTime(function, [&] {
    Require(TheMachine().initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit must come first");
    body();
  });
}

CUresult CallInContext(const char* function, absl::FunctionRef<void(Device&)> body) {
  return Call(function, [&] {
    Require(!ContextStack().empty(), CUDA_ERROR_INVALID_CONTEXT, "a context must be current");
    Device& device = *ContextStack().back();
    if (device.fault != CUDA_SUCCESS) Refuse(device.fault);
    body(device);
  });
}

}  // namespace stencild::stand_in

namespace stand_in = stencild::stand_in;

CUresult cuInit(unsigned flags) {
  return stand_in::CallAtAnyTime(__func__, [&] {
    stand_in::Require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be zero");
    stand_in::Machine& machine = stand_in::TheMachine();
    if (machine.devices.empty()) stand_in::Refuse(CUDA_ERROR_NO_DEVICE);
    if (std::exchange(machine.initialized, true)) return;
    pthread_atfork(nullptr, nullptr, [] { stand_in::gone = CUDA_ERROR_NOT_INITIALIZED; });
    std::atexit([] { stand_in::gone = CUDA_ERROR_DEINITIALIZED; });
  });
}

int64_t StandInCount(const char* what) {
  const std::lock_guard lock(stand_in::mutex);
  return stand_in::counts[what];
}

void StandInFail(const char* function, int skip, int result) {
  const std::lock_guard lock(stand_in::mutex);
  stand_in::ThePlannedFailure() = {function != nullptr ? function : "", skip, result};
}
