#include "runtime/gpu/mirror.h"

#include <memory>
#include <vector>

#include "base/status.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

// The alignment that GpuDevice::Allocate() guarantees.
constexpr int kAlignment = 256;

struct Mirrored {
  const Array* original = nullptr;
  Array* copy = nullptr;
  // The addresses that the array spans on the host.
  Interval bytes;
};

char* At(int64_t address) { return reinterpret_cast<char*>(address); }
char* Data(const Array& array) { return static_cast<char*>(array.data); }

// Uploads `bytes`, and points the copies of `arrays`, which lie within them, there.
absl::StatusOr<DeviceMemory> UploadTogether(const GpuDevice& device, Interval bytes,
                                            absl::Span<const Mirrored> arrays) {
  // This keeps the alignment of each array.
  const int64_t lead = bytes.start % kAlignment;
  ASSIGN_OR_RETURN(DeviceMemory memory, device.Allocate(lead + bytes.size()));
  RETURN_IF_ERROR(device.Upload(memory.get() + lead, At(bytes.start), bytes.size()));
  for (const Mirrored& array : arrays) {
    array.copy->data = memory.get() + lead + (Data(*array.original) - At(bytes.start));
    array.copy->contents_id = 0;
  }
  return memory;
}

absl::Status CopyBack(const GpuDevice& device, const Mirrored& array) {
  const int64_t size = array.bytes.size();
  const int64_t origin = Data(*array.original) - At(array.bytes.start);
  const char* from = Data(*array.copy) - origin;
  int64_t own_bytes = SizeOf(array.original->type);
  for (const Axis& axis : array.original->axes) own_bytes *= axis.size;
  if (own_bytes == size) return device.Download(At(array.bytes.start), from, size);

  // The gaps of a strided view must not be written, so the download goes through a buffer.
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  RETURN_IF_ERROR(device.Download(buffer.get(), from, size));
  Array downloaded = *array.original;
  downloaded.data = buffer.get() + origin;
  Copy(downloaded, *array.original);
  return absl::OkStatus();
}

}  // namespace

absl::Status WithDeviceCopies(const GpuDevice& device, absl::Span<const Argument> arguments,
                              absl::FunctionRef<absl::Status(absl::Span<const Argument>)> run) {
  std::vector<Argument> copies(arguments.begin(), arguments.end());
  std::vector<Mirrored> arrays;
  std::vector<DeviceMemory> memory;
  for (const Overlapping& group : GroupOverlapping(arguments)) {
    ASSIGN_OR_RETURN(const bool is_on_host, device.IsOnHost(At(group.bytes.start)));
    if (!is_on_host) continue;
    for (const ParameterId id : group.arrays) {
      const auto& array = std::get<Array>(arguments[id]);
      arrays.push_back({&array, &std::get<Array>(copies[id]), Bytes(array)});
    }
    ASSIGN_OR_RETURN(
        memory.emplace_back(),
        UploadTogether(device, group.bytes, absl::MakeSpan(arrays).last(group.arrays.size())));
  }

  absl::Status status = run(copies);
  status.Update(device.Synchronize());
  for (const Mirrored& array : arrays) {
    if (array.original->writable) status.Update(CopyBack(device, array));
  }
  return status;
}

}  // namespace stencild::runtime
