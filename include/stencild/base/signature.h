// The signature of a program: the dimensions and the parameters that it declares.

#ifndef STENCILD_BASE_SIGNATURE_H_
#define STENCILD_BASE_SIGNATURE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../base/scalar.h"
#include "absl/status/status.h"

namespace stencild {

// Indices into Signature::dimensions and Signature::parameters.
using DimensionId = int;
using ParameterId = int;

// The value of an id that is absent.
inline constexpr int kNone = -1;

inline constexpr int kMaxDimensions = 64;
inline constexpr int kMaxRank = 8;
inline constexpr int kMaxParameters = 4096;
inline constexpr int kMaxNeighbours = 256;
inline constexpr int kMaxNameBytes = 256;

// Indices lie strictly between -kUnbounded and kUnbounded, so sums of a few never overflow.
inline constexpr int64_t kUnbounded = int64_t{1} << 60;

// The values match stencild.v1.Dimension.Kind.
enum class DimensionKind { kHorizontal = 1, kVertical, kLocal };

struct Dimension {
  std::string name;
  DimensionKind kind = DimensionKind::kHorizontal;
  // The number of slots of a local dimension. Zero means unknown, and then no table or reduction
  // can use the dimension.
  int size = 0;
  // Whether every value repeats along this dimension, which must be horizontal. The period is the
  // range that the fields hold along it.
  bool periodic = false;

  bool operator==(const Dimension&) const = default;
};

// The values match stencild.v1.Parameter.Kind.
enum class ParameterKind { kScalar = 1, kField, kTable };

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::kField;
  ScalarType type = ScalarType::kF64;
  // A field's dimensions, in any order. A table has two: the dimension of its rows, and then the
  // local dimension of its neighbour slots.
  std::vector<DimensionId> dimensions;
  // For tables only: the dimension that the entries index, and the entry that marks a missing
  // neighbour.
  DimensionId target = kNone;
  std::optional<int64_t> skip_value;

  DimensionId rows() const { return dimensions[0]; }
  DimensionId slots() const { return dimensions[1]; }

  bool operator==(const Parameter&) const = default;
};

struct Signature {
  std::vector<Dimension> dimensions;
  std::vector<Parameter> parameters;

  bool HasDimension(DimensionId id) const { return id >= 0 && id < dimensions.size(); }
  bool HasParameter(ParameterId id) const { return id >= 0 && id < parameters.size(); }

  // These validate their argument and append it. Names must be unique among the dimensions, and
  // among the parameters.
  absl::Status Add(Dimension dimension);
  absl::Status Add(Parameter parameter);

  // These return kNone if nothing has that name.
  DimensionId FindDimension(absl::string_view name) const;
  ParameterId FindParameter(absl::string_view name) const;

  bool operator==(const Signature&) const = default;
};

}  // namespace stencild

#endif  // STENCILD_BASE_SIGNATURE_H_
