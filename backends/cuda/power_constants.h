// The constants with which the CUDA backend computes powers of f64.

#ifndef STENCILD_BACKENDS_CUDA_POWER_CONSTANTS_H_
#define STENCILD_BACKENDS_CUDA_POWER_CONSTANTS_H_

#include <array>

namespace stencild::backends::cuda {

// The first part of log(2) has so few digits that its products with exponents are exact.
inline constexpr double kLog2 = 0x1.62e42fefa38p-1;
inline constexpr double kLog2Low = 0x1.ef35793c7673p-45;

// These are Chebyshev interpolants, with the highest coefficient first. This one is of
// (2 atanh(f) - 2 f) / f^3, as a function of f^2, for |f| < 0.172.
inline constexpr std::array kCoefficientsOfLog = {
    0.14616562422104645, 0.15331712479381301, 0.1818288939967772, 0.2222221113102852,
    0.2857142862599856,  0.39999999999899455, 0.666666666666667};
// This one is of (exp(r) - 1 - r) / r^2, for |r| < 0.347.
inline constexpr std::array kCoefficientsOfExp = {2.0914707069612355e-9,
                                                  2.510524515390137e-8,
                                                  2.7557273594799413e-7,
                                                  2.755725533255441e-6,
                                                  2.480158732558584e-5,
                                                  1.9841269874873975e-4,
                                                  1.3888888888883737e-3,
                                                  8.33333333332612e-3,
                                                  0.04166666666666667,
                                                  0.1666666666666667,
                                                  0.5};

}  // namespace stencild::backends::cuda

#endif  // STENCILD_BACKENDS_CUDA_POWER_CONSTANTS_H_
