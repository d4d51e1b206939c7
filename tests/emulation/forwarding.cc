#include "tests/emulation/forwarding.h"

#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "backends/cpu/llvm/linker.h"
#include "backends/cpu/llvm/module.h"
#include "base/abi/cpu.h"
#include "base/os/file.h"
#include "base/status.h"
#include "tests/emulation/wire.h"

namespace stencild::emulation {
namespace {

// Only the pages that are touched take memory.
constexpr int64_t kSharedBytes = int64_t{1} << 30;

struct Kernel {
  const v1::Artifact* artifact;
  const v1::Plan::Kernel* entry;
};

struct Guest {
  // Held for a whole call.
  std::mutex mutex;
  FileDescriptor socket;
  char* shared = nullptr;
  const v1::Artifact* loaded = nullptr;
  // The forwarding code holds their addresses, so they are never freed.
  std::deque<v1::Artifact> artifacts;
  std::deque<Kernel> kernels;
};

Guest& TheGuest() {
  static auto* const guest = new Guest;
  return *guest;
}

absl::StatusOr<FileDescriptor> SharedFile() {
  FileDescriptor file(memfd_create("buffers", MFD_CLOEXEC));
  if (file.valid() && ftruncate(file.get(), kSharedBytes) == 0) return file;
  return absl::ErrnoToStatus(errno, "cannot create the shared file");
}

// The guest ends when this process closes the socket.
absl::Status Start(const std::string& command, Guest& guest) {
  ASSIGN_OR_RETURN(const FileDescriptor file, SharedFile());
  void* shared = mmap(nullptr, kSharedBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (shared == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map the shared file");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create a socket");
  }
  FileDescriptor ours(ends[0]);
  const FileDescriptor theirs(ends[1]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, file.get(), kSharedFile);
  std::array<std::string, 3> words = {"/bin/sh", "-c", command};
  const std::array<char*, 4> argv = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start " + command);
  guest.socket = std::move(ours);
  guest.shared = static_cast<char*>(shared);
  return absl::OkStatus();
}

Block BlockOf(const v1::Plan::Buffer& buffer, char* data, const Geometry& geometry) {
  const int element = SizeOf(static_cast<ScalarType>(buffer.type()));
  Block block = {data, data + element};
  for (const Extent& extent : std::span(geometry).first(buffer.dimensions_size())) {
    const int64_t reach = std::max<int64_t>(extent.size - 1, 0) * extent.stride * element;
    (reach < 0 ? block.start : block.stop) += reach;
  }
  const bool has_points = buffer.dimensions_size() > 0 && geometry[0].size > 0;
  if (buffer.kind() != v1::Plan::Buffer::TEMPORARY || !has_points) return block;
  return {block.start - kBytesAroundTemporaries, block.stop + kBytesAroundTemporaries};
}

// Buffers that overlap share a block, so that they overlap in the guest too.
std::vector<Block> BlocksOf(const Kernel& kernel, char* const* buffers, const Geometry* geometry) {
  const v1::Plan::Kernel& entry = *kernel.entry;
  std::vector<Block> blocks;
  for (const auto* ids : {&entry.stores(), &entry.pointwise_loads(), &entry.other_loads()}) {
    for (const int id : *ids) {
      blocks.push_back(BlockOf(kernel.artifact->plan().buffers(id), buffers[id], geometry[id]));
    }
  }
  std::ranges::sort(blocks, {}, &Block::start);
  std::vector<Block> merged;
  for (const Block block : blocks) {
    if (merged.empty() || merged.back().stop <= block.start) merged.push_back(block);
    merged.back().stop = std::max(merged.back().stop, block.stop);
  }
  return merged;
}

void PlaceInSharedFile(std::vector<Block>& blocks) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  int64_t end = 0;
  for (Block& block : blocks) {
    block.offset = (end / page + 1) * page + reinterpret_cast<intptr_t>(block.start) % page;
    end = block.offset + block.size();
  }
  if (end > kSharedBytes) throw std::length_error("the buffers are too large for the guest");
}

// The other bytes may be read-only, or the runtime may have written them on another thread since.
void CopyChanges(const std::string& before, const char* after, char* to) {
  constexpr size_t kChunk = 512;
  for (size_t start = 0; start < before.size(); start += kChunk) {
    const size_t stop = std::min(start + kChunk, before.size());
    if (std::memcmp(&before[start], after + start, stop - start) == 0) continue;
    for (size_t i = start; i < stop; ++i) {
      if (before[i] != after[i]) to[i] = after[i];
    }
  }
}

// No exception can pass through the generated code, so one ends the process with its message.
void Forward(const Kernel* kernel, char* const* buffers, const Geometry* geometry,
             const uint64_t* formulas, const Interval* ranges) {
  Guest& guest = TheGuest();
  const std::scoped_lock lock(guest.mutex);
  const Wire wire(guest.socket.get());
  const v1::Artifact& artifact = *kernel->artifact;
  const v1::Plan::Kernel& entry = *kernel->entry;
  wire.Send(artifact.variant().target());
  wire.Send(std::exchange(guest.loaded, &artifact) == &artifact ? "" : artifact.code());
  wire.Send(entry.symbol());
  wire.Send(std::span(buffers, artifact.plan().buffers_size()));
  wire.Send(std::span(geometry, artifact.plan().buffers_size()));
  wire.Send(std::span(formulas, artifact.plan().formulas_size() + 1));
  wire.Send(std::span(ranges, entry.loops_size() + (entry.has_sweep() ? 1 : 0)));
  std::vector<Block> blocks = BlocksOf(*kernel, buffers, geometry);
  PlaceInSharedFile(blocks);
  std::vector<std::string> before;
  for (const Block block : blocks) {
    std::ranges::copy(before.emplace_back(block.start, block.stop), guest.shared + block.offset);
  }
  wire.Send(blocks);
  wire.Receive<std::string>();
  for (int i = 0; i < blocks.size(); ++i) {
    CopyChanges(before[i], guest.shared + blocks[i].offset, blocks[i].start);
  }
}

// Adds a KernelFunction that calls Forward() for `kernel`.
void EmitForwarder(const Kernel& kernel, backends::cpu::Module& module) {
  constexpr int kArity = 4;
  LLVMValueRef function = module.BeginFunction(kernel.entry->symbol(), kArity);
  const auto address = [&](auto* pointer) {
    return LLVMConstIntToPtr(module.Index(reinterpret_cast<intptr_t>(pointer)),
                             module.PointerType());
  };
  std::array<LLVMValueRef, kArity + 1> arguments = {address(&kernel)};
  LLVMGetParams(function, &arguments[1]);
  std::vector<LLVMTypeRef> types(arguments.size(), module.PointerType());
  LLVMTypeRef nothing = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  LLVMBuildCall2(module.builder(), LLVMFunctionType(nothing, types.data(), types.size(), 0),
                 address(Forward), arguments.data(), arguments.size(), "");
  LLVMBuildRetVoid(module.builder());
}

}  // namespace

absl::StatusOr<v1::Artifact> ForwardKernels(v1::Artifact artifact, const std::string& guest) {
  Guest& state = TheGuest();
  const std::scoped_lock lock(state.mutex);
  if (!state.socket.valid()) RETURN_IF_ERROR(Start(guest, state));
  const v1::Artifact& original = state.artifacts.emplace_back(artifact);
  const backends::cpu::Target& host = backends::cpu::kTargets[0];
  backends::cpu::Module module(host, {});
  for (const v1::Plan::Statement& statement : original.plan().statements()) {
    for (const v1::Plan::Kernel& entry : statement.kernels()) {
      EmitForwarder(state.kernels.emplace_back(Kernel{&original, &entry}), module);
    }
  }
  ASSIGN_OR_RETURN(const std::string object, module.Generate(LLVMObjectFile));
  ASSIGN_OR_RETURN(*artifact.mutable_code(),
                   backends::cpu::LinkSharedObject(host.architecture, {object}, {}));
  artifact.mutable_variant()->set_target(host.name);
  return artifact;
}

}  // namespace stencild::emulation
