#include "server/jobs/buffers/buffers.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "base/status.h"
#include "rpc/chunk.h"
#include "server/jobs/buffers/buffer_view.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {
namespace {

absl::Status Allocate(const MemoryLocation& location, int64_t bytes) {
  wire::Request request;
  request.mutable_allocate()->set_storage(location.storage);
  request.mutable_allocate()->set_bytes(bytes);
  return Conversation::Ask(location.worker, request);
}

absl::Status Free(const Lease& lease) {
  const absl::StatusOr<MemoryLocation> location = lease.Locate();
  if (!location.ok()) return absl::OkStatus();
  wire::Request request;
  request.set_free(location->storage);
  const absl::Status status = Conversation::Ask(location->worker, request);
  // If the worker has died, its memory is already free.
  return location->worker->death().ok() ? status : absl::OkStatus();
}

// Returns the new buffer's id.
absl::StatusOr<std::string> CreateOnItsDevice(Inventory& inventory, Owner owner,
                                              const v1::Buffer& buffer,
                                              const std::string& request_id) {
  ASSIGN_OR_RETURN(std::vector<Lease> reserved, inventory.Reserve(owner, {buffer}, request_id));
  Lease& lease = reserved[0];
  ASSIGN_OR_RETURN(const MemoryLocation location, lease.Locate());
  RETURN_IF_ERROR(Allocate(location, buffer.size_bytes()));
  lease.Publish();
  return lease.buffer().id();
}

// Validates `requested`, and returns a copy with only the fields that a client may set. Unknown
// fields from later versions are dropped.
absl::StatusOr<v1::Buffer> Checked(const v1::Buffer& requested) {
  v1::Buffer buffer;
  ASSIGN_OR_RETURN(const int64_t bytes, MeasureBuffer(requested));
  RETURN_IF_ERROR(CheckShort("label", requested.label()));
  const auto& order = requested.array_order();
  if (!order.empty() &&
      !std::ranges::is_permutation(
          order, requested.axes() | std::views::transform(&v1::Buffer::Axis::name))) {
    return Invalid("array_order must name each axis once, or be empty");
  }
  buffer.set_type(requested.type());
  // Unlike a copy, this drops unknown fields, which may be of any size.
  for (const v1::Buffer::Axis& given : requested.axes()) {
    v1::Buffer::Axis& axis = *buffer.add_axes();
    axis.set_name(given.name());
    axis.set_start(given.start());
    axis.set_size(given.size());
  }
  buffer.set_device_id(requested.device_id());
  buffer.set_label(requested.label());
  *buffer.mutable_array_order() = order;
  buffer.set_size_bytes(bytes);
  return buffer;
}

// The state of one upload. The buffer is not modified until there are bytes to store.
class Upload {
 public:
  explicit Upload(Lease& lease) : lease_(lease), size_(lease.buffer().size_bytes()) {}

  absl::Status Take(const v1::UploadBufferRequest& message) {
    if (!message.buffer_id().empty() && message.buffer_id() != lease_.buffer().id()) {
      return Invalid("an upload names two buffers");
    }
    const std::string& data = message.chunk().data();
    if (std::ssize(data) > kMaxChunkBytes)
      return Invalid("a chunk exceeds ", kMaxChunkBytes, " bytes");
    if (std::ssize(data) > size_ - received_)
      return Invalid("the upload exceeds the buffer's ", size_, " bytes");
    if (Crc32(data) != message.chunk().crc32()) {
      return absl::DataLossError(
          absl::StrCat("the chunk at byte ", received_, " does not match its crc32"));
    }
    if (data.empty()) return absl::OkStatus();
    if (!began_) RETURN_IF_ERROR(Begin());
    received_ += std::ssize(data);
    return conversation_->Write(data);
  }

  absl::Status Finish() {
    if (received_ < size_)
      return Invalid("the upload ended after ", received_, " of ", size_, " bytes");
    if (!began_) RETURN_IF_ERROR(Begin());
    return conversation_->Read().status();
  }

  void Undo(const absl::Status& cause) {
    conversation_.reset();
    if (began_) DiscardContents(lease_, absl::StrCat("an upload failed: ", cause.message()));
  }

 private:
  absl::Status Begin() {
    absl::StatusOr<MemoryLocation> location = lease_.Locate();
    if (!location.ok()) {
      ASSIGN_OR_RETURN(location, lease_.Restore());
      began_ = true;
      RETURN_IF_ERROR(Allocate(*location, size_));
    }
    wire::Request request;
    request.set_write(location->storage);
    ASSIGN_OR_RETURN(Conversation conversation, Conversation::Begin(location->worker, request));
    conversation_.emplace(std::move(conversation));
    began_ = true;
    return absl::OkStatus();
  }

  Lease& lease_;
  const int64_t size_;
  int64_t received_ = 0;
  // Whether the upload has started to modify the buffer.
  bool began_ = false;
  std::optional<Conversation> conversation_;
};

absl::Status SendChunks(const Lease& lease, absl::FunctionRef<bool(const v1::Chunk&)> write) {
  ASSIGN_OR_RETURN(const MemoryLocation location, lease.Locate());
  wire::Request request;
  request.set_read(location.storage);
  ASSIGN_OR_RETURN(Conversation conversation, Conversation::Begin(location.worker, request));
  v1::Chunk chunk;
  for (int64_t sent = 0; sent < lease.buffer().size_bytes(); sent += std::ssize(chunk.data())) {
    ASSIGN_OR_RETURN(*chunk.mutable_data(), conversation.Read());
    chunk.set_crc32(Crc32(chunk.data()));
    if (!write(chunk)) return absl::CancelledError("the client has gone");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Buffer> CreateBuffer(Inventory& inventory, Owner owner,
                                        const v1::CreateBufferRequest& request) {
  if (!request.has_buffer()) return Invalid("the request has no buffer");
  ASSIGN_OR_RETURN(v1::Buffer buffer, Checked(request.buffer()));
  if (std::optional<v1::Buffer> earlier = inventory.FindRequest(owner, request.request_id())) {
    if (HaveSameShape(*earlier, buffer) && earlier->label() == buffer.label() &&
        std::ranges::equal(earlier->array_order(), buffer.array_order()) &&
        (buffer.device_id().empty() || earlier->device_id() == buffer.device_id())) {
      return *std::move(earlier);
    }
    return RequestIdTaken(request.request_id(), earlier->id());
  }
  std::vector<std::string> device_ids = {buffer.device_id()};
  if (buffer.device_id().empty()) device_ids = inventory.RankDevices(owner);
  absl::Status first_refusal;
  for (const std::string& device_id : device_ids) {
    buffer.set_device_id(device_id);
    const absl::StatusOr<std::string> id =
        CreateOnItsDevice(inventory, owner, buffer, request.request_id());
    if (id.ok()) return inventory.Get(owner, *id);
    if (!absl::IsResourceExhausted(id.status())) return id.status();
    first_refusal.Update(id.status());
  }
  return first_refusal;
}

absl::StatusOr<v1::Buffer> UploadBuffer(Inventory& inventory, Owner owner,
                                        absl::FunctionRef<bool(v1::UploadBufferRequest&)> read) {
  v1::UploadBufferRequest message;
  if (!read(message)) return Invalid("the upload has no valid message");
  const std::string id = message.buffer_id();
  {
    ASSIGN_OR_RETURN(Lease lease, inventory.Borrow(owner, id, Use::kExclusive));
    Upload upload(lease);
    absl::Status status = upload.Take(message);
    while (status.ok() && read(message)) status = upload.Take(message);
    if (status.ok()) status = upload.Finish();
    if (!status.ok()) {
      upload.Undo(status);
      return status;
    }
  }
  return inventory.Get(owner, id);
}

absl::Status DownloadBuffer(Inventory& inventory, Owner owner, const std::string& id,
                            absl::FunctionRef<bool(const v1::Chunk&)> write) {
  ASSIGN_OR_RETURN(const Lease lease, inventory.Borrow(owner, id, Use::kDownload));
  absl::Status status = SendChunks(lease, write);
  if (!status.ok()) RETURN_IF_ERROR(lease.Locate().status());
  return status;
}

absl::Status DeleteBuffer(Lease lease) {
  RETURN_IF_ERROR(Free(lease));
  lease.Remove();
  return absl::OkStatus();
}

void DiscardContents(Lease& lease, const std::string& cause) {
  // Memory that cannot be freed now is freed when its worker exits. The buffer must be marked as
  // lost either way.
  std::ignore = Free(lease);
  lease.MarkLost(cause);
}

}  // namespace stencild::server
