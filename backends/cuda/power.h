// The source of the function that CUDA kernels call for a power of f64.
//
// Microphysics spends most of its time in powers. CUDA's pow() is a subroutine that is exact enough
// for any exponent, and branches for every special case. This one is inlined, and has no branch at
// all if the exponent is a constant of at most 8 that is no integer. It leaves larger exponents to
// pow(), and integer ones unless the base is positive and finite. Its error is below one unit in
// the last place, so a power that is representable comes out exactly.

#ifndef STENCILD_BACKENDS_CUDA_POWER_H_
#define STENCILD_BACKENDS_CUDA_POWER_H_

#include <string>

namespace stencild::backends::cuda {

std::string PowerSource();

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_POWER_H_
