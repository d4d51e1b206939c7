#include "runtime/cpu/platform.h"

#include "runtime/cpu/executable.h"
#include "runtime/cpu/host.h"

namespace stencild::runtime::cpu {

Platform CpuPlatform() {
  return {.name = kHost,
          .default_layout = Contiguous::kVertical,
          .default_target = []() -> absl::StatusOr<std::string> { return HostTarget(); },
          .load = Load};
}

}  // namespace stencild::runtime::cpu
