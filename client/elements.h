// Copies between an array of any strides, and its elements laid end to end in C order.

#ifndef STENCILD_CLIENT_ELEMENTS_H_
#define STENCILD_CLIENT_ELEMENTS_H_

#include <cstdint>

#include "stencild/base/array.h"

namespace stencild {

int64_t CountElements(const Array& array);

// Each copies `count` elements, starting with the one numbered `first`. Requires: the array has
// them.
void PackElements(const Array& from, int64_t first, int64_t count, char* to);
void UnpackElements(const char* from, int64_t first, int64_t count, const Array& to);

}  // namespace stencild

#endif  // STENCILD_CLIENT_ELEMENTS_H_
