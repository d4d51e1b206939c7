#ifndef STENCILD_BACKENDS_GPU_FUNCTION_H_
#define STENCILD_BACKENDS_GPU_FUNCTION_H_

#include <array>
#include <string>

namespace stencild::backends::gpu {

// An entry point of the generated text, which the runtime can launch.
struct Function {
  enum Role {
    // An ordinary kernel with loops. Its work group is the one that the variant asks for.
    kTiles,
    // One of a reduction's functions. It uses the dialect's shared array, of gpu::kFixedThreads
    // elements.
    kReduction,
    kOther,
  };

  std::string symbol;
  // The name of the struct that the function takes.
  std::string parameters;
  // The threads of a work group along each extent, from the fastest-varying.
  std::array<int, 3> threads = {};
  Role role = kOther;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_FUNCTION_H_
