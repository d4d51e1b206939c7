#ifndef STENCILD_BASE_CONTIGUOUS_H_
#define STENCILD_BASE_CONTIGUOUS_H_

namespace stencild {

// The kind of dimension along which the elements of an array are adjacent in memory.
enum class Contiguous { kVertical, kHorizontal };

}  // namespace stencild

#endif  // STENCILD_BASE_CONTIGUOUS_H_
