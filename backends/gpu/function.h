#ifndef STENCILD_BACKENDS_GPU_FUNCTION_H_
#define STENCILD_BACKENDS_GPU_FUNCTION_H_

#include <array>
#include <string>

namespace stencild::backends::gpu {

// A function of the text that the runtime launches.
struct Function {
  enum Role {
    // Its work group is the one that the variant asks for.
    kTiles,
    // It has the dialect's shared array, of gpu::kFixedThreads elements.
    kReduction,
    kOther,
  };

  std::string symbol;
  // The struct that it takes.
  std::string parameters;
  // Of a work group, from the fastest-varying extent.
  std::array<int, 3> threads = {};
  Role role = kOther;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_FUNCTION_H_
