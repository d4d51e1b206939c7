// A set of dimension ids, stored as a bit mask.

#ifndef STENCILD_IR_DIMENSION_SET_H_
#define STENCILD_IR_DIMENSION_SET_H_

#include <bit>
#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

#include "../base/signature.h"
#include "absl/types/span.h"

namespace stencild::ir {

// The dimensions along which a value varies. They are unordered, because dimensions are matched by
// name and not by position.
class DimensionSet {
 public:
  DimensionSet() = default;
  explicit DimensionSet(absl::Span<const DimensionId> ids) {
    for (const DimensionId id : ids) *this = With(id);
  }

  // Bit n is set if the set has the dimension n.
  static DimensionSet FromBits(uint64_t bits) {
    DimensionSet set;
    set.bits_ = bits;
    return set;
  }
  uint64_t bits() const { return bits_; }

  bool empty() const { return bits_ == 0; }
  int size() const { return std::popcount(bits_); }
  bool Has(DimensionId id) const { return (bits_ & Bit(id)) != 0; }

  DimensionSet With(DimensionId id) const { return FromBits(bits_ | Bit(id)); }
  DimensionSet Without(DimensionId id) const { return FromBits(bits_ & ~Bit(id)); }
  DimensionSet operator|(DimensionSet other) const { return FromBits(bits_ | other.bits_); }
  DimensionSet operator&(DimensionSet other) const { return FromBits(bits_ & other.bits_); }
  DimensionSet operator-(DimensionSet other) const { return FromBits(bits_ & ~other.bits_); }

  // Returns the ids in ascending order.
  std::vector<DimensionId> ids() const {
    std::vector<DimensionId> ids;
    for (uint64_t rest = bits_; rest != 0; rest &= rest - 1) ids.push_back(std::countr_zero(rest));
    return ids;
  }

  // An arbitrary total order, for use in sorted containers.
  auto operator<=>(const DimensionSet&) const = default;

 private:
  static_assert(kMaxDimensions <= 64);
  static uint64_t Bit(DimensionId id) { return uint64_t{1} << id; }

  uint64_t bits_ = 0;
};

inline DimensionSet DimensionsOfKind(const Signature& signature, DimensionKind kind) {
  DimensionSet set;
  for (DimensionId id = 0; id < signature.dimensions.size(); ++id) {
    if (signature.dimensions[id].kind == kind) set = set.With(id);
  }
  return set;
}

}  // namespace stencild::ir

#endif  // STENCILD_IR_DIMENSION_SET_H_
