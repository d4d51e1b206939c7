// Lets the math functions be written as formulas. An operator on a Real emits its instruction, for
// either type of float and any number of lanes.

#ifndef STENCILD_BACKENDS_CPU_MATH_REAL_H_
#define STENCILD_BACKENDS_CPU_MATH_REAL_H_

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "backends/cpu/llvm/module.h"

namespace stencild::backends::cpu {

// A condition for each lane.
struct Mask {
  Module* module;
  LLVMValueRef value;
};

Mask operator&(Mask a, Mask b);
Mask operator|(Mask a, Mask b);
Mask operator!(Mask a);

// An emitted float or vector of floats, or a literal. A literal takes its type from the other
// operands, of which at least one must have been emitted.
class Real {
 public:
  Real(Module& module, LLVMValueRef value) : module_(&module), value_(value) {}
  Real(double literal) : literal_(literal) {}

  bool is_literal() const { return module_ == nullptr; }
  // Returns the value, with the type of `model` if it is a literal.
  LLVMValueRef Like(Real model) const;

  // The remaining functions require an emitted value.
  Module& module() const { return *module_; }
  LLVMValueRef value() const { return value_; }
  ScalarType type() const;
  // Returns the alternative that suits the type.
  template <typename T>
  T ByType(T f32, T f64) const {
    return type() == ScalarType::kF32 ? f32 : f64;
  }

  int fraction_bits() const { return ByType(23, 52); }
  int exponent_bias() const { return ByType(127, 1023); }
  // Adding this rounds a small number to an integer, and leaves that in the lowest bits.
  double rounder() const { return ByType(0x1.8p23, 0x1.8p52); }
  // These return a constant of the same type.
  Real Constant(double literal) const { return {*module_, Real(literal).Like(*this)}; }
  Real FromBits(uint64_t bits) const;
  // Returns the bits that a literal has in this type.
  uint64_t BitsOf(double literal) const;

 private:
  Module* module_ = nullptr;
  LLVMValueRef value_ = nullptr;
  double literal_ = 0;
};

Real operator+(Real a, Real b);
Real operator-(Real a, Real b);
Real operator*(Real a, Real b);
Real operator/(Real a, Real b);
Real operator-(Real a);
// These are false where an operand is NaN.
Mask operator<(Real a, Real b);
Mask operator<=(Real a, Real b);
Mask operator>(Real a, Real b);
Mask operator>=(Real a, Real b);
Mask operator==(Real a, Real b);

// Returns a * b + c, rounded once.
Real Fma(Real a, Real b, Real c);
Real Select(Mask condition, Real a, Real b);
Real Abs(Real x);
Real Sqrt(Real x);
Real Trunc(Real x);
// These keep a NaN in `x`.
Real AtMost(Real x, Real limit);
Real AtLeast(Real x, Real limit);
// Returns `x`, negated where the sign bit of `sign` is set.
Real TimesSign(Real x, Real sign);
// Returns x * 2^n, rounded once. Requires: `x` is near 1, and `n` is an integer of less than twice
// the largest exponent.
Real Scale(Real x, Real n);

// Applies an operator of integers to the bits of both.
Real OnBits(LLVMOpcode op, Real a, Real b);
Real ShiftLeft(Real x, int bits);
Mask HasAnyOfBits(Real x, uint64_t bits);
// Whether `x` is positive, finite and not subnormal.
Mask IsPositiveNormal(Real x);

// The coefficients for each type, from the highest.
struct Polynomial {
  std::initializer_list<double> f32;
  std::initializer_list<double> f64;

  Real operator()(Real x) const;
};

// The sum of the two is more exact than one float. Likewise, a variable whose name ends in `_low`
// holds what rounding has dropped from another.
struct Extended {
  Real head;
  Real tail;
};

// The result of a math function. It has no meaning in the rare lanes, which are left to the
// library.
struct Approximation {
  Real value;
  std::optional<Mask> is_rare;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MATH_REAL_H_
