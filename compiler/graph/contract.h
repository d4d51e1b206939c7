// Chooses the products that are computed together with a sum, in one fused multiply-add.
//
//   Before:  t = a * b; out = c - t
//   After:   out = multiply_add(-a, b, c)
//
// A product is fused if its only use is a sum, a difference or a sum over neighbours. A sum or
// difference of two products is left alone.
//
// Fusing changes the rounding, so the choice is made on the graph, before anything that depends on
// the machine. A result then has the same bits however the work is divided among kernels.

#ifndef STENCILD_COMPILER_GRAPH_CONTRACT_H_
#define STENCILD_COMPILER_GRAPH_CONTRACT_H_

#include <vector>

#include "compiler/graph/domains.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// For each node, whether it is a product that is fused with its consumer.
using FusedProducts = std::vector<bool>;

// With `ignores_tests`, a product is fused even if `isfinite` or `isnan` uses it too, so that the
// checking mode's tests change no rounding. Those then see the rounded product.
FusedProducts ContractProducts(const ir::Program& program, const Domains& domains,
                               bool ignores_tests = false);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_CONTRACT_H_
