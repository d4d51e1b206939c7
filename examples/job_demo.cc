// Shows the C++ API for jobs. The daemon runs many steps of mesh_diffusion.stencil, on a GPU if it
// has one and otherwise on its CPU. The demo uses your usual daemon, so `stencilctl jobs list`
// shows the job afterwards.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include <stencild/client/jobs.h>
#include <stencild/ir/parser.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/os/file.h"
#include "base/status.h"
#include "examples/triangle_mesh.h"

namespace stencild::examples {
namespace {

constexpr int kSide = 40;
constexpr int64_t kLevels = 80;
constexpr int64_t kSteps = 2000;
constexpr int64_t kStepsPerLine = 200;
constexpr double kTolerance = 1e-12;

// Returns the initial field: a narrow hill in the middle of the mesh, which grows with the level.
std::vector<double> Hill(const TriangleMesh& mesh) {
  std::vector<double> h;
  for (const auto& [x, y] : mesh.centres) {
    const double distance = std::hypot(x - 0.75 * kSide, y - 0.43 * kSide);
    for (int k = 1; k <= kLevels; ++k)
      h.push_back(std::exp(-distance * distance / 4) * k / kLevels);
  }
  return h;
}

double Mass(const std::vector<double>& h) {
  return TriangleMesh::kCellArea * static_cast<double>(std::accumulate(h.begin(), h.end(), 0.0L));
}

// Returns an observer that prints a line for each new value of the job's series.
JobObserver ProgressPrinter(double first_mass) {
  return [first_mass, printed = size_t{0}](const Job& job) mutable {
    for (; printed < job.series.at(0).values.size(); ++printed) {
      const int64_t step = static_cast<int64_t>(printed + 1) * job.series_interval;
      const auto mass = job.series[0].values[printed].get<double>();
      absl::PrintF("step %4d  %3d%%  peak %.4f  mass %.10f  change %+.1e\n", step,
                   100 * step / job.steps, job.series[1].values[printed].get<double>(), mass,
                   mass / first_mass - 1);
      std::fflush(stdout);
    }
    return true;
  };
}

absl::Status Demonstrate() {
  const std::string path = STENCILD_EXAMPLES "/mesh_diffusion.stencil";
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  ASSIGN_OR_RETURN(const ir::Program program, ir::Parse(text, path));
  const TriangleMesh mesh = MakeTriangleMesh(kSide);
  const std::vector<double> area(mesh.cells(), TriangleMesh::kCellArea);
  std::vector<double> h = Hill(mesh);
  const double first_mass = Mass(h);

  ASSIGN_OR_RETURN(const std::shared_ptr<Connection> connection, Connection::Open());
  JobClient daemon(connection);
  ASSIGN_OR_RETURN(const DeviceListing listing, daemon.ListDevices());
  const Device& device = listing.devices.at(0);
  absl::PrintF("examples/mesh_diffusion.stencil on %d triangles and %d levels, as a job on %s\n\n",
               mesh.cells(), kLevels, device.id);

  const Axis cells{.name = "Cell", .size = mesh.cells()};
  const Array field = DenseArray(h.data(), {cells, {.name = "K", .size = kLevels}});
  const double zero = 0;
  const std::map<std::string, Array> arrays = {
      {"area", DenseArray(area.data(), {cells})},
      {"C2E2C", DenseArray(mesh.cell_to_cell.data(), {cells, {.name = "C2E2C", .size = 3}})},
      {"h", field},
      {"h_next", field},
      {"mass", DenseArray(&zero, {})},
      {"peak", DenseArray(&zero, {})},
  };
  JobCall call = {program, {{"exchange", TriangleMesh::kCellArea / 4}}};
  std::map<std::string, Buffer> buffers;
  const absl::Cleanup delete_buffers = [&] {
    for (const auto& [name, buffer] : buffers) daemon.DeleteBuffer(buffer.id).IgnoreError();
  };
  for (const auto& [name, array] : arrays) {
    std::vector<BufferAxis> axes;
    for (const Axis& axis : array.axes) axes.push_back({std::string(axis.name), 0, axis.size});
    const BufferSpec spec = {array.type, InFastestOrder(device, program.signature, axes), device.id,
                             name};
    ASSIGN_OR_RETURN(const Buffer buffer, daemon.CreateBuffer(spec, array));
    buffers[name] = buffer;
    call.arguments[name] = buffer.id;
  }

  const JobRequest request = {.calls = {call},
                              .steps = kSteps,
                              .swaps = {{buffers["h"].id, buffers["h_next"].id}},
                              .series = {buffers["mass"].id, buffers["peak"].id},
                              .series_interval = kStepsPerLine};
  ASSIGN_OR_RETURN(const Job job, daemon.Run(request, ProgressPrinter(first_mass)));
  RETURN_IF_ERROR(job.error);
  RETURN_IF_ERROR(daemon.Download(buffers["h"], field));

  const double change = Mass(h) / first_mass - 1;
  absl::PrintF("\nJob %s %s, in %.2f ms a step.\n", job.id, Name(job.state),
               absl::ToDoubleMilliseconds(job.step_duration) / kSteps);
  if (!(std::abs(change) < kTolerance)) {
    return absl::InternalError(absl::StrCat("the mass has changed by ", change, " of itself"));
  }
  absl::PrintF("Mass is conserved: that of the downloaded field has changed by %+.1e of itself.\n",
               change);
  return absl::OkStatus();
}

}  // namespace
}  // namespace stencild::examples

int main() {
  const absl::Status status = stencild::examples::Demonstrate();
  if (!status.ok()) absl::FPrintF(stderr, "stencild_job_demo: %s\n", status.message());
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
