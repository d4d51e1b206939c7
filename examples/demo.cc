// Shows the C++ API on mesh_gradient.stencil. The demo compiles the program, finds it in the cache,
// runs it, and checks the result against the reference backend.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <stencild/client/connection.h>
#include <stencild/client/stencil.h>
#include <stencild/ir/parser.h>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/os/file.h"
#include "base/status.h"
#include "examples/triangle_mesh.h"

namespace stencild::examples {
namespace {

constexpr int kSide = 40;
constexpr int64_t kLevels = 80;
constexpr int kRepeats = 21;
constexpr double kTolerance = 1e-12;

double MillisecondsSince(absl::Time start) {
  return absl::ToDoubleMilliseconds(absl::Now() - start);
}

struct Gradient {
  std::vector<double> x;
  std::vector<double> y;
};

// Returns the input field, which is a wave that tilts with height.
std::vector<double> Pressure(const TriangleMesh& mesh) {
  std::vector<double> p;
  for (const auto& [x, y] : mesh.centres) {
    for (int k = 0; k < kLevels; ++k) p.push_back(std::sin(x / 8 + k / 20.0) * std::cos(y / 6));
  }
  return p;
}

absl::StatusOr<std::unique_ptr<Stencil>> CompileAndReport(const std::shared_ptr<Connection>& daemon,
                                                          const ir::Program& program) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(std::unique_ptr<Stencil> stencil, Stencil::Compile(daemon, program));
  absl::PrintF("compile    %8.2f ms  cache %s, key %.12s\n", MillisecondsSince(start),
               stencil->receipt().cache_hit ? "hit" : "miss", stencil->receipt().key);
  return stencil;
}

// Returns the median time of `repeats` calls, in milliseconds.
absl::StatusOr<double> Run(Stencil& stencil, const TriangleMesh& mesh, int repeats, Gradient& out) {
  const std::vector<double> p = Pressure(mesh);
  out.x.resize(p.size());
  out.y.resize(p.size());
  const Axis cells{.name = "Cell", .size = mesh.cells()};
  const Axis edges{.name = "Edge", .size = mesh.edges()};
  const Axis levels{.name = "K", .size = kLevels};
  const Axis c2e{.name = "C2E", .size = 3};
  const Axis e2c{.name = "E2C", .size = 2};
  // A `contents_id` promises that a table does not change, so the runtime inspects it only once.
  const auto table = [](Array array) {
    array.contents_id = 1;
    return array;
  };
  const std::map<std::string, Argument> arguments = {
      {"p", DenseArray(p.data(), {cells, levels})},
      {"normal_x", DenseArray(mesh.normal_x.data(), {cells, c2e})},
      {"normal_y", DenseArray(mesh.normal_y.data(), {cells, c2e})},
      {"C2E", table(DenseArray(mesh.cell_to_edge.data(), {cells, c2e}))},
      {"E2C", table(DenseArray(mesh.edge_to_cell.data(), {edges, e2c}))},
      {"dp_dx", DenseArray(out.x.data(), {cells, levels})},
      {"dp_dy", DenseArray(out.y.data(), {cells, levels})},
  };
  std::vector<double> times;
  for (int i = 0; i < repeats; ++i) {
    const absl::Time start = absl::Now();
    RETURN_IF_ERROR(stencil.RunNamed(arguments));
    times.push_back(MillisecondsSince(start));
  }
  std::ranges::sort(times);
  return times[repeats / 2];
}

// Returns the largest difference, relative to the largest expected value. A NaN anywhere makes the
// result NaN.
double RelativeError(const std::vector<double>& actual, const std::vector<double>& expected) {
  double error = 0;
  double largest = 0;
  for (size_t i = 0; i < actual.size() && !std::isnan(error); ++i) {
    error = std::max(std::abs(actual[i] - expected[i]), error);
    largest = std::max(std::abs(expected[i]), largest);
  }
  return error / largest;
}

absl::Status Demonstrate() {
  const std::string path = STENCILD_EXAMPLES "/mesh_gradient.stencil";
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  ASSIGN_OR_RETURN(const ir::Program program, ir::Parse(text, path));
  const TriangleMesh mesh = MakeTriangleMesh(kSide);
  absl::PrintF("examples/mesh_gradient.stencil on %d triangles and %d levels\n\n", mesh.cells(),
               kLevels);

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const std::shared_ptr<Connection> daemon, Connection::Open());
  absl::PrintF("daemon     %8.2f ms  started with an empty cache\n", MillisecondsSince(start));
  RETURN_IF_ERROR(CompileAndReport(daemon, program).status());
  ASSIGN_OR_RETURN(const std::unique_ptr<Stencil> cpu, CompileAndReport(daemon, program));
  ASSIGN_OR_RETURN(const std::unique_ptr<Stencil> reference,
                   Stencil::Compile(daemon, program, {.backend = "reference"}));

  Gradient actual;
  Gradient expected;
  ASSIGN_OR_RETURN(const double cpu_time, Run(*cpu, mesh, kRepeats, actual));
  absl::PrintF("cpu        %8.2f ms  median of %d calls\n", cpu_time, kRepeats);
  ASSIGN_OR_RETURN(const double reference_time, Run(*reference, mesh, 1, expected));
  absl::PrintF("reference  %8.2f ms\n\n", reference_time);

  const double error_x = RelativeError(actual.x, expected.x);
  const double error_y = RelativeError(actual.y, expected.y);
  absl::PrintF("The backends differ by %.1e in x and %.1e in y, relative to the largest value.\n",
               error_x, error_y);
  if (error_x < kTolerance && error_y < kTolerance) return absl::OkStatus();
  return absl::InternalError("that is more than rounding explains");
}

// Runs the demo with a new cache folder. That starts a separate daemon, so the first compilation is
// a cache miss.
absl::Status DemonstrateWithPrivateDaemon() {
  std::string cache = std::filesystem::temp_directory_path() / "stencild-demo-XXXXXX";
  if (mkdtemp(cache.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot make " + cache);
  unsetenv("STENCILD_ADDRESS");
  setenv("STENCILD_CACHE_DIR", cache.c_str(), 1);
  absl::Status status = Demonstrate();
  status.Update(Connection::StopDaemon().status());
  std::filesystem::remove_all(cache);
  return status;
}

}  // namespace
}  // namespace stencild::examples

int main() {
  const absl::Status status = stencild::examples::DemonstrateWithPrivateDaemon();
  if (!status.ok()) absl::FPrintF(stderr, "stencild_demo: %s\n", status.message());
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
