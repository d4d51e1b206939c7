// Implements the checking mode by rewriting the program, so that no backend needs to know of it.
//
// A read is bad if it lies outside its buffer or goes through a missing neighbour. Each value gets
// a second value, its shadow, which is zero or the number of a bad read that the value depends on.
// A shadow goes through the same selects and shifts as its value, so a bad read that nothing uses
// is not reported. Each assignment stores the maximum of its shadow in a new field, which the
// runtime reads after the call.
//
//   Before:  out = a[K + 1]
//   After:   shadow = 0 where `a` holds the point, and 1 elsewhere
//            fault0 = the maximum of shadow[K + 1] over the domain,  out = a[K + 1]

#ifndef STENCILD_COMPILER_GRAPH_CHECK_READS_H_
#define STENCILD_COMPILER_GRAPH_CHECK_READS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

struct CheckedProgram {
  ir::Program program;
  // For each node of `program`, the node of the original program that it came from.
  std::vector<ir::NodeId> origins;
  // The number of fields that were added, and the meaning of each fault's number, as in v1::Plan.
  int fault_fields = 0;
  std::vector<v1::Plan::Fault> faults;
};

// Returns a parameter that can be added to `signature`, through which kernels report a fault.
Parameter FaultField(const Signature& signature, int number);

// Returns the program with its shadows. The new fields come after the original parameters.
absl::StatusOr<CheckedProgram> CheckReads(const ir::Program& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_CHECK_READS_H_
