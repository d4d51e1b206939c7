#ifndef STENCILD_TESTS_BACKENDS_RANDOM_PROGRAM_GENERATOR_H_
#define STENCILD_TESTS_BACKENDS_RANDOM_PROGRAM_GENERATOR_H_

#include "stencild/ir/program.h"
#include "tests/backends/random/dice.h"

namespace stencild::random {

// Math libraries differ in their last bits, which a comparison could blow up. So only a field of
// this name gets their results, and nothing reads it.
inline constexpr const char* kInexactField = "inexact";

// A GPU combines a whole domain in another order than the reference, so there the terms of a float
// reduction are small integers.
enum class Reductions { kAny, kExactInAnyOrder };

// The reference rounds every product. To compare it with code that fuses multiply and add, the
// factors are cut short, so that their product needs no rounding.
enum class Products { kAny, kExact };

// A well-typed program that may use every operation. For each horizontal and vertical dimension d
// it takes the i32 scalars "d_start" and "d_stop", around which its domains lie.
ir::Program RandomProgram(Dice& dice, Reductions reductions = Reductions::kAny,
                          Products products = Products::kAny);

// Mostly small and tame, and now and then an extreme of the type.
Scalar RandomScalar(Dice& dice, ScalarType type);

}  // namespace stencild::random

#endif  // STENCILD_TESTS_BACKENDS_RANDOM_PROGRAM_GENERATOR_H_
