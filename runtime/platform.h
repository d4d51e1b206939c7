// The table of platforms.
//
// A backend compiles a program in the daemon. Its platform is the other half: it loads and runs
// that code in a client or in a job's worker. Code elsewhere looks a platform up and reads its
// fields, and never compares the name of a backend.

#ifndef STENCILD_RUNTIME_PLATFORM_H_
#define STENCILD_RUNTIME_PLATFORM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "runtime/executable.h"
#include "runtime/gpu/device.h"
#include "stencild/base/contiguous.h"

namespace stencild::runtime {

// The name of the backend that compiles for the host's processor, and the id of that device.
inline constexpr const char* kHost = "cpu";

struct DeviceDescription {
  std::string name;
  // The target that programs for this device are compiled for.
  std::string target;
  int64_t memory_bytes = 0;
  // False for a device that should be used only when it is asked for, such as a CPU behind SYCL.
  bool preferred_to_host = true;
};

// How a platform reaches devices that have memory of their own.
struct DeviceAccess {
  // Whether the driver is linked into the backend's artifacts. The devices can then be listed and
  // opened only after the code of some artifact has been loaded.
  bool driver_in_artifact = false;
  // Whether the devices may be of any vendor, and not only NVIDIA's.
  bool any_vendor = false;

  // Loads the driver, and neither starts a thread nor opens a device, so that a worker can confine
  // itself afterwards. `code` is that of an artifact if `driver_in_artifact`, and otherwise empty.
  absl::Status (*load_driver)(const std::string& code) = nullptr;
  // Returns the devices in the order of their ordinals, or an error that says why there are none.
  absl::StatusOr<std::vector<DeviceDescription>> (*list)() = nullptr;
  // Opens the device with `ordinal`, or without one the device that a call would use by default.
  absl::StatusOr<const GpuDevice*> (*open)(std::optional<int> ordinal) = nullptr;
  // Opens the device on which a call with these arguments runs.
  absl::StatusOr<const GpuDevice*> (*open_for_call)(const Signature&, absl::Span<const Argument>,
                                                    Stream) = nullptr;
};

struct Platform {
  // The name of the backend whose artifacts it runs.
  absl::string_view name;
  // The layout that is fastest here. Allocators use it, and it is compiled ahead by default. A
  // client does not link the backends, so this repeats Backend::default_layout. A test checks that
  // the two agree.
  Contiguous default_layout = Contiguous::kVertical;
  // Whether kernels compute offsets in 32 bits unless the variant has `wide_offsets`.
  bool narrow_offsets = false;
  // Whether a call takes arrays in CUDA memory, such as CuPy's, and runs on a CUDA stream.
  bool takes_cuda_arrays = false;

  // Returns the target that suits this host. It is null if the backend has only one target.
  absl::StatusOr<std::string> (*default_target)() = nullptr;
  // Returns the description of the device that a call would use by default, under which its tuning
  // is recorded. It is null for the reference backend. Requires: an artifact has been loaded.
  absl::StatusOr<std::string> (*describe_default_device)() = nullptr;
  // Loads an artifact. It is null for the reference backend, whose artifacts the client interprets.
  absl::StatusOr<std::unique_ptr<Executable>> (*load)(v1::Artifact, Signature,
                                                      const std::string& name) = nullptr;
  // It is null if the code runs on the host's memory.
  const DeviceAccess* devices = nullptr;
};

absl::Span<const Platform> Platforms();

// Returns null if there is no such platform. A newer daemon may have backends that we cannot run.
const Platform* FindPlatform(absl::string_view backend);

// Returns the target of `backend` that suits this host, or "" to leave the choice to the daemon.
absl::StatusOr<std::string> DefaultTarget(absl::string_view backend);

// Returns the platform's default layout. An unknown backend is taken to be for a GPU.
Contiguous DefaultContiguous(absl::string_view backend);

// A device that has memory of its own. Its id is the platform's name and the ordinal: "cuda:0".
struct DeviceId {
  // Returns nothing for the host, and for text that is no such id.
  static std::optional<DeviceId> Parse(absl::string_view id);
  std::string ToString() const;

  const DeviceAccess& access() const { return *platform->devices; }

  const Platform* platform = nullptr;
  int ordinal = 0;
};

// Returns whether `name`, a backend or the id of a device, has a driver that lies in its artifacts.
bool HasDriverInArtifact(absl::string_view name);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_PLATFORM_H_
