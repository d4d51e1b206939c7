#ifndef STENCILD_BACKENDS_SYCL_DRIVER_H_
#define STENCILD_BACKENDS_SYCL_DRIVER_H_

#include "absl/strings/string_view.h"

namespace stencild::backends::sycl {

// The source text that implements the Driver of base/abi/sycl.h, and the function Guarded(), which
// the launchers use too. It is compiled into every SYCL artifact.
inline constexpr absl::string_view kDriverText = R"(
template <typename Action>
const char* Guarded(const Action& action) {
  thread_local std::string text;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    return (text = error.what()).c_str();
  }
}

sycl::queue& Queue(void* handle) { return *static_cast<sycl::queue*>(handle); }

struct DeviceFacts {
  i64 most_threads, memory_bytes, is_gpu, has_f64;
  char name[256];
};

void Fill(const sycl::device& device, DeviceFacts* facts) {
  facts->most_threads = device.get_info<sycl::info::device::max_work_group_size>();
  facts->memory_bytes = device.get_info<sycl::info::device::global_mem_size>();
  facts->is_gpu = device.is_gpu();
  facts->has_f64 = device.has(sycl::aspect::fp64);
  device.get_info<sycl::info::device::name>().copy(facts->name, sizeof(facts->name) - 1);
}

std::vector<sycl::device> Devices() {
  std::vector<sycl::device> devices;
  for (const sycl::device& device : sycl::device::get_devices()) {
    if (device.has(sycl::aspect::usm_device_allocations)) devices.push_back(device);
  }
  return devices;
}

// Copies of a queue are equal, and stand for the same one.
sycl::queue* Keep(const sycl::queue& queue) {
  static auto& mutex = *new std::mutex;
  static auto& queues = *new std::unordered_map<sycl::queue, sycl::queue>;
  const std::lock_guard<std::mutex> lock(mutex);
  return &queues.try_emplace(queue, queue).first->second;
}

const char* Describe(int ordinal, DeviceFacts* facts) {
  return Guarded([&] {
    const std::vector<sycl::device> devices = Devices();
    if (ordinal < int(devices.size())) Fill(devices[ordinal], facts);
  });
}

const char* DescribeQueue(void* queue, DeviceFacts* facts) {
  return Guarded([&] { Fill(Queue(queue).get_device(), facts); });
}

const char* Open(int ordinal, void** queue) {
  const auto rethrow = [](const sycl::exception_list& errors) {
    for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
  };
  return Guarded([&] {
    const sycl::device device = ordinal < 0 ? sycl::device() : Devices().at(ordinal);
    *queue = Keep(sycl::queue(device, rethrow, sycl::property::queue::in_order()));
  });
}

const char* Adopt(void* other, void** queue) {
  if (!Queue(other).is_in_order()) return "the queue must be in order";
  return Guarded([&] { *queue = Keep(Queue(other)); });
}

const char* Allocate(void* queue, std::size_t bytes, void** address) {
  return Guarded([&] { *address = sycl::aligned_alloc_device(256, bytes, Queue(queue)); });
}

const char* Free(void* queue, void* address) {
  return Guarded([&] {
    Queue(queue).wait();
    sycl::free(address, Queue(queue));
  });
}

const char* Locate(void* queue, const void* address, int* place) {
  return Guarded([&] {
    const sycl::context context = Queue(queue).get_context();
    const sycl::usm::alloc kind = sycl::get_pointer_type(address, context);
    const bool is_elsewhere = kind == sycl::usm::alloc::device &&
                              sycl::get_pointer_device(address, context) != Queue(queue).get_device();
    *place = kind == sycl::usm::alloc::unknown ? 0 : is_elsewhere ? 2 : 1;
  });
}

const char* Copy(void* queue, void* to, const void* from, std::size_t bytes) {
  return Guarded([&] { Queue(queue).memcpy(to, from, bytes); });
}

const char* Zero(void* queue, void* address, std::size_t bytes) {
  return Guarded([&] { Queue(queue).memset(address, 0, bytes); });
}

const char* Wait(void* queue) {
  return Guarded([&] { Queue(queue).wait_and_throw(); });
}

struct Driver {
  const char* compiler = __VERSION__;
  decltype(&Describe) describe = Describe;
  decltype(&DescribeQueue) describe_queue = DescribeQueue;
  decltype(&Open) open = Open;
  decltype(&Adopt) adopt = Adopt;
  decltype(&Allocate) allocate = Allocate;
  decltype(&Free) free = Free;
  decltype(&Locate) locate = Locate;
  decltype(&Copy) copy = Copy;
  decltype(&Zero) zero = Zero;
  decltype(&Wait) wait = Wait;
};
extern "C" {
Driver stencild_sycl_driver;
}
)";

}  // namespace stencild::backends::sycl

#endif  // STENCILD_BACKENDS_SYCL_DRIVER_H_
