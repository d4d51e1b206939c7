// The state of one call, which the parts of the reference interpreter share.

#ifndef STENCILD_BACKENDS_REFERENCE_CALL_H_
#define STENCILD_BACKENDS_REFERENCE_CALL_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "base/values/arithmetic.h"
#include "base/values/period.h"
#include "stencild/base/array.h"
#include "stencild/base/interval.h"
#include "stencild/ir/program.h"

namespace stencild::reference {

// A Point has an index, and a Box an interval, for each dimension of the program.
using Point = absl::InlinedVector<int64_t, 6>;
using Box = std::vector<Interval>;

struct Call {
  const ir::Program& program;
  absl::Span<const Argument> arguments;
  // The values of the uniform nodes, indexed by node id. The other entries are unused.
  std::vector<Scalar> uniforms;

  const Array& array(ParameterId id) const { return std::get<Array>(arguments[id]); }
  const Parameter& parameter(ParameterId id) const { return program.signature.parameters[id]; }

  Interval Range(ir::NodeId start, ir::NodeId stop) const {
    return Interval::Clamped(ToIndex(uniforms[start]), ToIndex(uniforms[stop]));
  }

  // Requires: `dimension` is periodic, and some node has it.
  Interval Period(DimensionId dimension) const {
    const ParameterId id = FirstFieldAlong(program.signature, dimension);
    return RangeAlong(parameter(id), array(id), dimension);
  }

  // Returns the address of the element of a field or table at `point`, or null if that is out of
  // bounds.
  void* Element(ParameterId id, const Point& point) const {
    int64_t offset = 0;
    for (int i = 0; i < array(id).axes.size(); ++i) {
      const Axis& axis = array(id).axes[i];
      const int64_t index = point[parameter(id).dimensions[i]];
      if (!axis.interval().Contains(index)) return nullptr;
      offset += (index - axis.start) * axis.stride;
    }
    return static_cast<char*>(array(id).data) + offset * SizeOf(array(id).type);
  }
};

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_CALL_H_
