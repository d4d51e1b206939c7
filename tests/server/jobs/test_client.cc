#include "tests/server/jobs/test_client.h"

#include <sys/stat.h>

#include <filesystem>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/os/file.h"
#include "base/status.h"
#include "ir/proto.h"
#include "proto/conversions.h"
#include "rpc/chunk.h"
#include "stencild/ir/parser.h"
#include "tests/eventually.h"

namespace stencild {

v1::Chunk ChunkOf(std::string data) {
  v1::Chunk chunk;
  chunk.set_crc32(Crc32(data));
  chunk.set_data(std::move(data));
  return chunk;
}

v1::Call CallOf(const std::string& source, const Arguments& arguments) {
  v1::Call call;
  *call.mutable_program() = ir::ToProto(Unwrap(ir::Parse(source)));
  for (const auto& [name, value] : arguments) {
    v1::Call::Argument& argument = (*call.mutable_arguments())[name];
    if (const auto* id = std::get_if<std::string>(&value)) argument.set_buffer_id(*id);
    if (const auto* real = std::get_if<double>(&value)) argument.set_real(*real);
    if (const auto* integer = std::get_if<int64_t>(&value)) argument.set_integer(*integer);
  }
  return call;
}

v1::SubmitJobRequest JobOf(const std::vector<v1::Call>& calls, int64_t steps) {
  v1::SubmitJobRequest request;
  request.mutable_calls()->Add(calls.begin(), calls.end());
  request.set_steps(steps);
  return request;
}

void AddSwap(v1::SubmitJobRequest& request, const std::string& first, const std::string& second) {
  v1::BufferSwap& swap = *request.add_swaps();
  swap.set_first_buffer_id(first);
  swap.set_second_buffer_id(second);
}

v1::SubmitJobRequest Counting(const std::string& buffer, int64_t steps) {
  return JobOf({CallOf("vertical K; stencil count(x: f64[K]) { x = x + 1.0; }", {{"x", buffer}})},
               steps);
}

TestClient TestClient::As(uid_t user, const TemporaryFolder& folder) {
  chmod(folder.path().c_str(), 0711);
  chmod((folder / "socket").c_str(), 0777);
  return TestClient(StockClient(folder / "socket", user));
}

v1::Buffer TestClient::Describe(ScalarType type, const std::vector<Axis>& axes) const {
  v1::Buffer buffer;
  buffer.set_type(ToProto(type));
  buffer.set_device_id(device_);
  for (const Axis& axis : axes) {
    v1::Buffer::Axis& added = *buffer.add_axes();
    added.set_name(std::string(axis.name));
    added.set_start(axis.start);
    added.set_size(axis.size);
  }
  return buffer;
}

std::string TestClient::Zeros(ScalarType type, const std::vector<Axis>& axes) const {
  return Unwrap(CreateBuffer(Describe(type, axes))).id();
}

absl::StatusOr<v1::Buffer> TestClient::UploadBytes(const std::string& id,
                                                   absl::string_view bytes) const {
  return UploadBuffer(id, [&](v1::Chunk& chunk) {
    // A size that neither an element nor the daemon's own chunks divide.
    chunk = ChunkOf(std::string(bytes.substr(0, kMebibyte + 3)));
    bytes.remove_prefix(chunk.data().size());
    return !chunk.data().empty();
  });
}

absl::StatusOr<std::string> TestClient::Download(const std::string& id) const {
  std::string bytes;
  RETURN_IF_ERROR(DownloadBuffer(id, [&](const std::string& data) {
    bytes += data;
    return true;
  }));
  return bytes;
}

int64_t TestClient::UsedBytes() const {
  const v1::ListDevicesResponse list = Unwrap(ListDevices());
  int64_t bytes = 0;
  for (const v1::Device& device : list.devices()) bytes += device.used_bytes();
  return bytes;
}

std::string TestClient::Start(const v1::SubmitJobRequest& request) const {
  v1::Job job = Unwrap(SubmitJob(request));
  Eventually([&] {
    job = Unwrap(GetJob(job.id()));
    return job.completed_steps() > 0 || job.has_error();
  });
  if (job.completed_steps() == 0) throw std::runtime_error("no step: " + Outline(job));
  return job.id();
}

v1::Job TestClient::Await(const std::string& id) const {
  EXPECT_OK(WatchJob(id, [](const v1::Job&) {}));
  return Unwrap(GetJob(id));
}

std::vector<pid_t> JobWorkersOf(const Daemon& daemon) {
  std::vector<pid_t> workers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (!absl::ascii_isdigit(name[0])) continue;
    const std::string status = ReadFile(entry.path() / "status").value_or("");
    if (absl::StrContains(status, absl::StrCat("PPid:\t", daemon.id(), "\n")) &&
        absl::StrContains(status, "stencild-jobs") && !HasEnded(std::stoi(name))) {
      workers.push_back(std::stoi(name));
    }
  }
  return workers;
}

int64_t StatusNumber(pid_t process, const std::string& name) {
  const std::string status = Unwrap(ReadFile(absl::StrCat("/proc/", process, "/status")));
  const size_t found = status.find("\n" + name + ":");
  if (found == std::string::npos) throw std::runtime_error("a process has no " + name);
  return std::stoll(status.substr(found + name.size() + 2));
}

}  // namespace stencild
