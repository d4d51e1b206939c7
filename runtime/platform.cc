#include "runtime/platform.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "runtime/cpu/platform.h"
#include "runtime/cuda/platform.h"
#include "runtime/sycl/platform.h"

namespace stencild::runtime {

absl::Span<const Platform> Platforms() {
  static const std::array platforms = {cpu::CpuPlatform(), cuda::CudaPlatform(),
                                       sycl::SyclPlatform(), Platform{.name = "reference"}};
  return platforms;
}

const Platform* FindPlatform(absl::string_view backend) {
  const absl::Span<const Platform> platforms = Platforms();
  const Platform* found = std::ranges::find(platforms, backend, &Platform::name);
  return found == platforms.end() ? nullptr : found;
}

absl::StatusOr<std::string> DefaultTarget(absl::string_view backend) {
  const Platform* platform = FindPlatform(backend);
  if (platform == nullptr || platform->default_target == nullptr) return "";
  return platform->default_target();
}

Contiguous DefaultContiguous(absl::string_view backend) {
  const Platform* platform = FindPlatform(backend);
  return platform == nullptr ? Contiguous::kHorizontal : platform->default_layout;
}

std::optional<DeviceId> DeviceId::Parse(absl::string_view id) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(id, absl::MaxSplits(':', 1));
  DeviceId device = {.platform = FindPlatform(parts.first)};
  if (device.platform == nullptr || device.platform->devices == nullptr ||
      !absl::SimpleAtoi(parts.second, &device.ordinal)) {
    return std::nullopt;
  }
  return device;
}

std::string DeviceId::ToString() const { return absl::StrCat(platform->name, ":", ordinal); }

bool HasDriverInArtifact(absl::string_view name) {
  const Platform* platform = FindPlatform(name.substr(0, name.find(':')));
  return platform != nullptr && platform->devices != nullptr &&
         platform->devices->driver_in_artifact;
}

}  // namespace stencild::runtime
