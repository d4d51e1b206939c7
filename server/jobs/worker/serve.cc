#include "server/jobs/worker/serve.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <optional>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "rpc/chunk.h"
#include "runtime/platform.h"
#include "server/jobs/devices/heartbeat.h"
#include "server/jobs/worker/stepper.h"
#include "server/log.h"
#include "server/process/worker_loop.h"
#include "server/process/worker_protocol.h"

namespace stencild::server {
namespace {

absl::Duration ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return absl::DurationFromTimespec(time);
}

void SendHeartbeats() {
  absl::Duration most_before;
  while (true) {
    // The time of the other threads is `all` minus this thread's, which lies between `early` and
    // `late`.
    const absl::Duration early = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    const absl::Duration all = ReadClock(CLOCK_PROCESS_CPUTIME_ID);
    const absl::Duration late = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    const Beat beat =
        all - late > std::exchange(most_before, all - early) ? Beat::kBusy : Beat::kIdle;
    if (!SendBytes(kWorkerSocket, {reinterpret_cast<const char*>(&beat), 1}, WaitForever).ok())
      return;
    absl::SleepFor(kBeatInterval);
  }
}

absl::Status Reply(int socket, absl::string_view bytes = "") {
  return Send(socket, absl::StatusCode::kOk, bytes, WaitForever);
}

bool IsAskedToEnd(int socket) {
  pollfd input = {.fd = socket, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

absl::Status Write(int socket, const Memory& memory, Storage& storage) {
  storage.NoteWrite();
  if (memory.is_host()) {
    return ReceiveBytes(socket, absl::MakeSpan(storage.block.get(), storage.bytes), WaitForever);
  }
  std::vector<char> chunk;
  for (int64_t start = 0; start < storage.bytes; start += kChunkBytes) {
    chunk.resize(std::min(kChunkBytes, storage.bytes - start));
    RETURN_IF_ERROR(ReceiveBytes(socket, absl::MakeSpan(chunk), WaitForever));
    RETURN_IF_ERROR(memory.Upload(storage.block.get() + start, chunk.data(), chunk.size()));
  }
  return absl::OkStatus();
}

absl::Status Read(int socket, const Memory& memory, const Storage& storage) {
  std::string host_copy;
  for (int64_t start = 0; start < storage.bytes && !IsAskedToEnd(socket); start += kChunkBytes) {
    absl::string_view chunk(storage.block.get() + start,
                            std::min(kChunkBytes, storage.bytes - start));
    if (!memory.is_host()) {
      host_copy.resize(chunk.size());
      RETURN_IF_ERROR(memory.Download(host_copy.data(), chunk.data(), chunk.size()));
      chunk = host_copy;
    }
    RETURN_IF_ERROR(Reply(socket, chunk));
  }
  return absl::OkStatus();
}

absl::Status Run(int socket, const Memory& memory, Storages& storages, const wire::Run& run) {
  pthread_setname_np(pthread_self(), "stencild-steps");
  const auto report = [&](const wire::Progress& progress) {
    return Reply(socket, progress.SerializeAsString()).ok() && !IsAskedToEnd(socket);
  };
  ASSIGN_OR_RETURN(const wire::Progress last, RunSteps(run, memory, storages, report));
  return Reply(socket, last.SerializeAsString());
}

absl::Status Answer(int socket, const Memory& memory, Storages& storages,
                    const wire::Request& request) {
  switch (request.kind_case()) {
    case wire::Request::kAllocate: {
      ASSIGN_OR_RETURN(auto storage, Storage::Allocate(memory, request.allocate().bytes()));
      storages.Add(request.allocate().storage(), std::move(storage));
      return Reply(socket);
    }
    case wire::Request::kFree:
      storages.Remove(request.free());
      return Reply(socket);
    case wire::Request::kWrite: {
      ASSIGN_OR_RETURN(const auto storage, storages.Find(request.write()));
      RETURN_IF_ERROR(Write(socket, memory, *storage));
      return Reply(socket);
    }
    case wire::Request::kRead: {
      ASSIGN_OR_RETURN(const auto storage, storages.Find(request.read()));
      return Read(socket, memory, *storage);
    }
    case wire::Request::kRun:
      return Run(socket, memory, storages, request.run());
    case wire::Request::KIND_NOT_SET:
      break;
  }
  return absl::InternalError("a worker's request is garbled");
}

absl::Status Converse(int socket, const std::string& device_id, Storages& storages) {
  ASSIGN_OR_RETURN(Message message, Receive(socket, WaitForever));
  wire::Request request;
  if (!request.ParseFromString(std::exchange(message.bytes, {}))) request.Clear();
  ASSIGN_OR_RETURN(const auto memory, Memory::Open(device_id));
  absl::Status status = Answer(socket, *memory, storages, request);
  if (status.ok() || memory->Synchronize().ok()) return status;
  // The device has failed. INTERNAL makes the daemon replace the worker.
  return absl::InternalError(status.message());
}

// Loading the driver before ConfineFiles() tells that function where the driver lies, and with it
// the libraries that it loads later. If the driver is in an artifact, the daemon sends that first.
absl::Status LoadDriver(const runtime::DeviceAccess& access) {
  if (!access.driver_in_artifact) return access.load_driver("");
  ASSIGN_OR_RETURN(const FileDescriptor file, ReceiveDescriptor(kWorkerSocket, WaitForever));
  ASSIGN_OR_RETURN(const std::string code, ReadFile(file.path()));
  return access.load_driver(code);
}

// A thread's stack counts against the memory limit, so there may be no room for one.
template <typename Body>
bool StartThread(Body body) {
  try {
    std::thread(std::move(body)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void SendError(int socket, const absl::Status& error) {
  // If the daemon has disconnected, there is nobody to tell.
  std::ignore = Send(socket, error.code(), error.message(), WaitForever);
}

}  // namespace

void ConfineOrExit(const std::vector<std::string>& hidden, Gpus gpus) {
  for (const absl::Status& status : {ConfineFiles(hidden, gpus), ConfineSystemCalls()}) {
    if (status.ok()) continue;
    Log(Severity::kWarning, {"not_confined"}, status.message());
    if (!absl::IsUnimplemented(status)) _exit(EXIT_FAILURE);
  }
}

void ServeDevice(const std::string& device_id, const std::vector<std::string>& hidden) {
  if (!BecomeWorker("stencild-jobs")) _exit(EXIT_SUCCESS);
  // If the machine runs out of memory, the kernel should end a worker and not the daemon.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  const std::optional<runtime::DeviceId> device = runtime::DeviceId::Parse(device_id);
  if (device) {
    if (const absl::Status loaded = LoadDriver(device->access()); !loaded.ok()) {
      Log(Severity::kWarning, {"no_sycl_devices"}, loaded.message());
      _exit(EXIT_FAILURE);
    }
  }
  if (hidden.empty()) {
    Log(Severity::kWarning, {"not_confined"},
        "this job worker is not confined, as --confine-workers asks");
  } else {
    ConfineOrExit(hidden, device && device->access().any_vendor ? Gpus::kAll : Gpus::kNvidia);
  }
  if (!StartThread(SendHeartbeats)) _exit(kOutOfMemory);

  Storages storages;
  while (true) {
    // A thread that waits in recv() wakes whenever the daemon reads a heartbeat, which would count
    // as work. poll() does not.
    pollfd input = {.fd = kWorkerSocket, .events = POLLIN};
    poll(&input, 1, -1);
    absl::StatusOr<FileDescriptor> received = ReceiveDescriptor(kWorkerSocket, WaitForever);
    if (!received.ok()) _exit(absl::IsAborted(received.status()) ? EXIT_SUCCESS : EXIT_FAILURE);
    const auto socket = std::make_shared<FileDescriptor>(*std::move(received));
    const bool started = StartThread([&, socket] {
      const absl::Status status = Converse(socket->get(), device_id, storages);
      if (!status.ok()) SendError(socket->get(), status);
    });
    if (!started) {
      SendError(socket->get(), absl::ResourceExhaustedError("the worker cannot start a thread"));
    }
  }
}

}  // namespace stencild::server
