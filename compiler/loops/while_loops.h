// Finds the bodies of a kernel's `while` loops. A body is not a range of the instructions, but
// those that depend on the loop's states, so the passes can treat a kernel as straight-line code.
//
//   Instructions:  %1 = state(%0)   %2 = load b[i]   %3 = less(%1, %2)   %4 = add(%1, %1)
//                  %5 = while(%1, %4, %3)   %6 = final_state0(%5)
//   As a loop:     %2 = load b[i];  s = %0
//                  repeat:  %1 = s;  %3 = less(%1, %2);  stop unless %3;  %4 = add(%1, %1);  s = %4
//                  %6 = s

#ifndef STENCILD_COMPILER_LOOPS_WHILE_LOOPS_H_
#define STENCILD_COMPILER_LOOPS_WHILE_LOOPS_H_

#include <vector>

#include "compiler/loops/loops.h"

namespace stencild::compiler {

// After this many trips, and each multiple of it, a loop tests whether another has given up.
inline constexpr int kTripsBetweenTests = 64;

// Returns, for each instruction, the innermost kWhile whose body it is in, or kNone.
std::vector<Value> EnclosingWhiles(const Kernel& kernel);

// The instructions directly within a loop, in order. An inner loop counts as one.
struct WhileBody {
  // The states, and what the condition needs.
  std::vector<Value> test;
  // The others, which run only if the condition holds.
  std::vector<Value> trip;
};

// `enclosing` is from EnclosingWhiles().
WhileBody BodyOf(const Kernel& kernel, const std::vector<Value>& enclosing, Value loop);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_WHILE_LOOPS_H_
