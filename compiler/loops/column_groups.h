// Puts consecutive kernels into column groups. The runtime runs all kernels of a column group on
// one tile of columns before it goes on to the next tile, so the data stays in the cache between
// them.
//
//   Before:  for all columns:  tmp = exp(log(a))
//            for all columns:  out = tmp[I - 1] + tmp[K + 1]
//   After:   for each tile:    tmp = exp(log(a)), on the tile and one column before it
//                              out = tmp[I - 1] + tmp[K + 1], on the tile
//
// Here `tmp` needs memory for only one tile. The extra column is its halo, which the neighbouring
// tile computes too. Only such temporaries may have a halo. A column group ends where a kernel
// needs another's results from columns farther away, as through a neighbour table, and where a
// kernel overwrites what another reads outside its tile.

#ifndef STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_
#define STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_

#include "base/tuning.h"
#include "compiler/loops/loops.h"
#include "compiler/lower/loop_order.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

// Fills in the column groups and each kernel's halo and far loads, and marks the temporaries that
// need to cover only a tile.
//
// The pass assumes that different parameters are different memory. If they overlap in a call, the
// runtime runs the kernels one after another, without tiles.
LoopProgram GroupColumns(LoopProgram program, const Signature& signature, const LoopOrder& order,
                         const Tuning& tuning);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_COLUMN_GROUPS_H_
