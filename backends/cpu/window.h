// An offset field seldom moves a level far. So where a processor can permute a pair of registers,
// the lanes of a displaced load are picked from a window: the elements that they would read without
// the offset field, and half a register more on either side.

#ifndef STENCILD_BACKENDS_CPU_WINDOW_H_
#define STENCILD_BACKENDS_CPU_WINDOW_H_

#include "backends/cpu/module.h"

namespace stencild::backends::cpu {

// How many elements the windows of a load reach before and after its own, or 0 if it has none.
int WindowMargin(const Target& target, ScalarType type, int lanes);

class Windows {
 public:
  // For a load of `type` whose lanes are moved by `distances`. Requires: it has a margin.
  Windows(Module& module, ScalarType type, LLVMValueRef distances);

  LLVMValueRef HoldAllLanes();

  // `unmoved` is the address that the first lane has at a distance of zero.
  LLVMValueRef Read(LLVMValueRef unmoved);

 private:
  Module& module_;
  const ScalarType type_;
  const int lanes_;
  // The lanes that share a window, which is twice as wide.
  const int width_;
  // Where each lane lies in its window.
  LLVMValueRef places_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_WINDOW_H_
