// Implements the checking mode by rewriting the program, so that no backend needs to know of it.
//
// A fault is a bad read, which lies outside its buffer or goes through a missing neighbour, or an
// operation that makes a NaN or an infinity from finite operands. Each value gets a second value,
// its shadow, which is zero or the code of a fault that the value depends on. A shadow goes through
// the same selects and shifts as its value, so a fault that nothing uses is not reported. Each
// assignment stores the maximum of its shadow in a new field, which the runtime reads after the
// call. base/abi/fault.h defines the codes.
//
//   Before:  out = a[K + 1]
//   After:   shadow = 0 where `a` holds the point, and a code elsewhere
//            fault0 = the maximum of shadow[K + 1] over the domain,  out = a[K + 1]

#ifndef STENCILD_COMPILER_GRAPH_CHECKS_H_
#define STENCILD_COMPILER_GRAPH_CHECKS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

// The faults to look for.
struct Checks {
  bool reads = false;
  bool finite = false;

  bool any() const { return reads || finite; }
};

struct CheckedProgram {
  ir::Program program;
  // For each node of `program`, the node of the original program that it came from.
  std::vector<ir::NodeId> origins;
  // The number of fields that were added, and the faults that they may name, as in v1::Plan.
  int fault_fields = 0;
  std::vector<v1::Plan::Fault> faults;
};

// Returns a parameter that can be added to `signature`, through which kernels report a fault.
Parameter FaultField(const Signature& signature, int number, ScalarType type);

// Returns the program with its shadows. The new fields come after the original parameters.
absl::StatusOr<CheckedProgram> AddChecks(const ir::Program& program, Checks checks);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_CHECKS_H_
