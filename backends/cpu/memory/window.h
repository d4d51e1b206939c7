// Speeds up displaced loads on processors that can permute a pair of registers.
//
// An offset field seldom moves a level far. So the lanes are picked from a window, which holds the
// elements that they would read without the offset, and half a register more on each side. If any
// lane lies outside its window, the load is done lane by lane. With 8 lanes:
//
//   Before:  eight scalar loads of a[k + lane + d[lane]]
//   After:   permute(a[k-4:k+4], a[k+4:k+12], 4 + lane + d[lane])

#ifndef STENCILD_BACKENDS_CPU_MEMORY_WINDOW_H_
#define STENCILD_BACKENDS_CPU_MEMORY_WINDOW_H_

#include "backends/cpu/llvm/module.h"

namespace stencild::backends::cpu {

// Returns how many elements a window reaches before and after the unmoved vector, or 0 if such a
// load cannot use windows.
int WindowMargin(const Target& target, ScalarType type, int lanes);

class Windows {
 public:
  // Prepares a load of `type` whose lanes are moved by `distances`. Requires: WindowMargin() is not
  // 0.
  Windows(Module& module, ScalarType type, LLVMValueRef distances);

  // Emits the test of whether every lane lies within its window.
  LLVMValueRef HoldAllLanes();

  // Emits the load. `unmoved` is the address that the first lane would have at a distance of zero.
  LLVMValueRef Read(LLVMValueRef unmoved);

 private:
  Module& module_;
  const ScalarType type_;
  const int lanes_;
  // The number of lanes that share a window. The window has twice as many elements.
  const int width_;
  // Where each lane lies in its window.
  LLVMValueRef places_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_WINDOW_H_
