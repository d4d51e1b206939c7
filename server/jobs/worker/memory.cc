#include "server/jobs/worker/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "base/status.h"
#include "runtime/platform.h"

namespace stencild::server {
namespace {

class HostMemory final : public Memory {
 public:
  bool is_host() const override { return true; }
  Stream stream() const override { return {}; }

  absl::StatusOr<std::shared_ptr<char>> Allocate(int64_t bytes) const override {
    constexpr int64_t kCacheLineBytes = 64;
    constexpr int64_t kHugePageBytes = 2 << 20;
    if (bytes < kHugePageBytes) {
      if (void* block = nullptr; posix_memalign(&block, kCacheLineBytes, bytes) == 0) {
        return std::shared_ptr<char>(static_cast<char*>(std::memset(block, 0, bytes)), std::free);
      }
    } else if (void* pages =
                   mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
               pages != MAP_FAILED) {
      // Gathers access scattered addresses, which would miss the TLB with small pages.
      madvise(pages, bytes, MADV_HUGEPAGE);
      return std::shared_ptr<char>(static_cast<char*>(pages),
                                   [bytes](char* start) { munmap(start, bytes); });
    }
    return absl::ResourceExhaustedError(
        absl::StrCat("the host has no memory for ", bytes, " bytes"));
  }

  absl::Status Copy(char* to, const char* from, int64_t bytes) const override {
    return Download(to, from, bytes);
  }
  absl::Status Upload(char* to, const void* from, int64_t bytes) const override {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }
  absl::Status Download(void* to, const char* from, int64_t bytes) const override {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }
  absl::Status Synchronize() const override { return absl::OkStatus(); }
};

class GpuMemory final : public Memory {
 public:
  explicit GpuMemory(const runtime::GpuDevice& device) : device_(device) {}

  bool is_host() const override { return false; }
  Stream stream() const override { return device_.default_stream(); }

  absl::StatusOr<std::shared_ptr<char>> Allocate(int64_t bytes) const override {
    ASSIGN_OR_RETURN(runtime::DeviceMemory block, device_.Allocate(bytes));
    RETURN_IF_ERROR(device_.Zero(block.get(), bytes));
    return std::shared_ptr<char>(std::move(block));
  }

  absl::Status Copy(char* to, const char* from, int64_t bytes) const override {
    return device_.Copy(to, from, bytes);
  }
  absl::Status Upload(char* to, const void* from, int64_t bytes) const override {
    return device_.Upload(to, from, bytes);
  }
  absl::Status Download(void* to, const char* from, int64_t bytes) const override {
    return device_.Download(to, from, bytes);
  }
  absl::Status Synchronize() const override { return device_.Synchronize(); }

 private:
  const runtime::GpuDevice& device_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Memory>> Memory::Open(const std::string& device_id) {
  const std::optional<runtime::DeviceId> id = runtime::DeviceId::Parse(device_id);
  if (!id) return std::make_unique<HostMemory>();
  ASSIGN_OR_RETURN(const runtime::GpuDevice* device, id->access().open(id->ordinal));
  return std::make_unique<GpuMemory>(*device);
}

}  // namespace stencild::server
