#include "client/tuning/output_copies.h"

#include <sys/mman.h>
#include <algorithm>
#include <cstring>

#include "base/sha256.h"
#include "base/status.h"
#include "runtime/view.h"

namespace stencild::tuning {
namespace {

constexpr int64_t kPage = 4096;
// This is what GpuDevice::Allocate() guarantees.
constexpr int64_t kDeviceAlignment = 256;

}  // namespace

bool Reads(const ir::Program& program, ParameterId id) {
  return std::ranges::any_of(program.nodes, [&](const ir::Node& node) {
    return node.kind == ir::NodeKind::kParameter && node.parameter == id;
  });
}

absl::StatusOr<OutputCopies> OutputCopies::Make(const ir::Program& program,
                                                absl::Span<const Argument> arguments,
                                                const runtime::GpuDevice* device, Stream stream) {
  const std::vector<ParameterId> outputs = ir::Outputs(program);
  OutputCopies copies;
  copies.arguments_.assign(arguments.begin(), arguments.end());
  copies.device_ = device;
  copies.stream_ = stream;
  for (const runtime::Overlapping& group : runtime::GroupOverlapping(arguments)) {
    if (std::ranges::find_first_of(group.arrays, outputs) == group.arrays.end()) continue;
    Block& block = copies.blocks_.emplace_back();
    block.original = reinterpret_cast<const char*>(group.bytes.start);
    block.bytes = group.bytes.size();
    RETURN_IF_ERROR(copies.Allocate(block));
    for (const ParameterId id : group.arrays) {
      auto& array = std::get<Array>(copies.arguments_[id]);
      array.data = block.copy + (static_cast<const char*>(array.data) - block.original);
      array.contents_id = 0;
      block.is_read |= Reads(program, id);
    }
  }
  return copies;
}

absl::Status OutputCopies::Allocate(Block& block) const {
  bool is_on_host = true;
  if (device_ != nullptr) {
    ASSIGN_OR_RETURN(is_on_host, device_->IsOnHost(block.original));
  }
  // The copy keeps its place in a page, since that decides which arrays compete for a cache.
  const int64_t alignment = is_on_host ? kPage : kDeviceAlignment;
  const auto lead = static_cast<int64_t>(reinterpret_cast<uintptr_t>(block.original) % alignment);
  const int64_t bytes = (lead + block.bytes + alignment - 1) / alignment * alignment;
  if (!is_on_host) {
    ASSIGN_OR_RETURN(block.on_device, device_->Allocate(bytes));
    block.copy = block.on_device.get() + lead;
    return absl::OkStatus();
  }
  block.on_host.reset(static_cast<char*>(std::aligned_alloc(kPage, bytes)));
  if (block.on_host == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", bytes >> 20, " MiB for the copy of an output"));
  }
  // NumPy and stencild's allocators ask for huge pages too. It is only advice, so it may fail.
  madvise(block.on_host.get(), bytes, MADV_HUGEPAGE);
  block.copy = block.on_host.get() + lead;
  return absl::OkStatus();
}

absl::Status OutputCopies::Reset(Which which) {
  for (const Block& block : blocks_) {
    if (which == Which::kRead && !block.is_read) continue;
    if (block.on_host != nullptr) {
      std::memcpy(block.copy, block.original, block.bytes);
    } else {
      RETURN_IF_ERROR(device_->Copy(block.copy, block.original, block.bytes, stream_));
    }
  }
  return Synchronize();
}

absl::Status OutputCopies::Synchronize() const {
  return device_ != nullptr ? device_->Synchronize(stream_) : absl::OkStatus();
}

absl::StatusOr<std::string> OutputCopies::Digest() const {
  std::string digests;
  for (const Block& block : blocks_) {
    if (block.on_host != nullptr) {
      digests += Sha256({block.copy, static_cast<size_t>(block.bytes)});
      continue;
    }
    std::string bytes(block.bytes, 0);
    RETURN_IF_ERROR(device_->Download(bytes.data(), block.copy, block.bytes, stream_));
    digests += Sha256(bytes);
  }
  return digests;
}

}  // namespace stencild::tuning
