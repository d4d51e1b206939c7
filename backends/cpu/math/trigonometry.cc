#include "backends/cpu/math/trigonometry.h"

#include <array>
#include <cmath>
#include <numbers>

#include "backends/cpu/math/polynomials.h"

namespace stencild::backends::cpu {
namespace {

// The sum of these is pi / 2.
std::array<double, 3> PartsOfRightAngle(Real model) {
  return model.ByType<std::array<double, 3>>(
      {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50},
      {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110});
}

struct SinAndCos {
  Real sin;
  Real cos;
};

// Requires: the angle is at most about pi / 4.
SinAndCos WithinOneUnit(Extended r) {
  const Real square = r.head * r.head;
  const Real half = 0.5 * r.head;
  const Real cos_head = Fma(-half, r.head, 1);
  const Real cos_low = Fma(-half, r.head, 1 - cos_head);
  const Real higher_of_sin = kSinPolynomial(square) * square;
  const Real higher_of_cos = kCosPolynomial(square) * square;
  return {r.head + Fma(higher_of_sin, r.head, r.tail * cos_head),
          cos_head + Fma(higher_of_cos, square, Fma(-r.head, r.tail, cos_low))};
}

// Returns a * b + c. Requires: the product is at most half as large as `c`.
Extended MultiplyAdd(Extended a, Extended b, Extended c) {
  const Real head = Fma(a.head, b.head, c.head);
  const Real dropped = Fma(a.head, b.head, c.head - head);
  return {head, dropped + Fma(a.head, b.tail, Fma(a.tail, b.head, c.tail))};
}

Extended Product(Extended a, Extended b) {
  const Real head = a.head * b.head;
  return {head, Fma(a.head, b.tail, Fma(a.tail, b.head, Fma(a.head, b.head, -head)))};
}

// Returns the constant 1 / n for f64.
Extended Reciprocal(double n) { return {1 / n, std::fma(-1 / n, n, 1) / n}; }

// The same for f64, where the first terms of the series are summed with twice the digits.
SinAndCos WithinHalfAUnit(Extended r) {
  const Extended z = Product(r, r);
  const auto series = [&](double first, double second, const Polynomial& rest) {
    const Extended inner = MultiplyAdd({rest(z.head), 0}, z, Reciprocal(second));
    return MultiplyAdd(inner, z, Reciprocal(first));
  };
  const Extended of_sin = series(-6, 120, kSinTailPolynomial);
  const Extended sin = MultiplyAdd(of_sin, Product(z, r), r);
  const Extended cos = MultiplyAdd(series(-2, 24, kCosTailPolynomial), z, {1, 0});
  return {sin.head + sin.tail, cos.head + cos.tail};
}

// |x| = n pi / 2 + r, where |r| is at most about pi / 4.
struct Reduced {
  // The lowest bits of this are those of n.
  Real quadrant;
  Extended r;
  // The three parts of pi / 2 are too few for a larger angle.
  Mask is_large;
};

Reduced Reduce(Real x) {
  const std::array<double, 3> parts = PartsOfRightAngle(x);
  const Real size = Abs(x);
  const Real quadrant = Fma(size, 2 / std::numbers::pi, x.rounder());
  const Real n = quadrant - x.rounder();
  const Real exact = Fma(n, -parts[0], size);
  const Real second = n * parts[1];
  const Real second_low = Fma(n, parts[2], Fma(n, parts[1], -second));
  const Real r = exact - second;
  return {quadrant, {r, ((exact - r) - second) - second_low}, size > x.ByType(0x1p15, 0x1p30)};
}

// Returns the sine of the angle that lies `quadrant` right angles beyond r.
Real SinInQuadrant(const Reduced& angle, Real quadrant) {
  const auto [sin, cos] = quadrant.ByType(WithinOneUnit, WithinHalfAUnit)(angle.r);
  const Real unsigned_sin = Select(HasAnyOfBits(quadrant, 1), cos, sin);
  return TimesSign(unsigned_sin, ShiftLeft(quadrant, 8 * SizeOf(quadrant.type()) - 2));
}

// Returns t + t^3 * higher(t^2).
Real OddSeries(const Polynomial& higher, Real t, Real square) {
  const Real sum = higher(square);
  return Fma(sum, square * t, t);
}

// Where |x| is above 1/2, `angle` is half of acos(|x|). Elsewhere it is asin(|x|).
struct HalfAngle {
  Mask is_large;
  Real angle;
};

HalfAngle HalfAngleOf(Real x) {
  const Real size = Abs(x);
  const Mask is_large = size > 0.5;
  const Real haversine = Fma(size, -0.5, 0.5);
  const Real square = Select(is_large, haversine, size * size);
  return {is_large, OddSeries(kAsinPolynomial, Select(is_large, Sqrt(haversine), size), square)};
}

// Returns `count` right angles plus `angle`.
Real AfterRightAngles(Real count, Real angle) {
  const std::array<double, 3> parts = PartsOfRightAngle(angle);
  return Fma(count, parts[0], Fma(count, parts[1], angle));
}

}  // namespace

Approximation Sin(Real x) {
  const Reduced angle = Reduce(x);
  return {TimesSign(SinInQuadrant(angle, angle.quadrant), x), angle.is_large};
}

Approximation Cos(Real x) {
  const Reduced angle = Reduce(x);
  return {SinInQuadrant(angle, angle.quadrant + 1), angle.is_large};
}

Approximation Tan(Real x) {
  const Reduced angle = Reduce(x);
  const auto [sin, cos] = WithinOneUnit(angle.r);
  const Mask is_odd = HasAnyOfBits(angle.quadrant, 1);
  const Real numerator = Select(is_odd, -cos, sin);
  return {TimesSign(numerator / Select(is_odd, sin, cos), x), angle.is_large};
}

Approximation Asin(Real x) {
  const auto [is_large, angle] = HalfAngleOf(x);
  return {TimesSign(Select(is_large, AfterRightAngles(1, -2 * angle), angle), x)};
}

Approximation Acos(Real x) {
  const auto [is_large, angle] = HalfAngleOf(x);
  const Real right_angles = Select(is_large, Select(x < 0, 2, x.Constant(0)), 1);
  return {AfterRightAngles(right_angles, TimesSign(Select(is_large, angle + angle, -angle), x))};
}

// The angle is measured from the nearest of 0, pi / 4 and pi / 2.
Approximation Atan(Real x) {
  const Real size = Abs(x);
  const Mask is_small = size < std::numbers::sqrt2 - 1;
  const Mask is_large = size > std::numbers::sqrt2 + 1;
  const auto choose = [&](Real small, Real middle, Real large) {
    return Select(is_small, small, Select(is_large, large, middle));
  };
  const Real numerator = choose(size, size - 1, -1);
  const Real t = numerator / choose(1, size + 1, size);
  const Real angle = OddSeries(kAtanPolynomial, t, t * t);
  return {TimesSign(AfterRightAngles(choose(0, x.Constant(0.5), 1), angle), x)};
}

// Zeros, infinities and NaNs in `x` are left to the library.
Approximation Atan2(Real y, Real x) {
  const Real angle = Atan(Abs(y / x)).value;
  return {TimesSign(Select(x < 0, AfterRightAngles(2, -angle), angle), y),
          !IsPositiveNormal(Abs(x))};
}

}  // namespace stencild::backends::cpu
