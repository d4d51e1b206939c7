#ifndef STENCILD_CLIENT_LOG_H_
#define STENCILD_CLIENT_LOG_H_

#include <cstdio>
#include <string>

#include "base/text.h"
#include "stencild/client/stencil.h"

namespace stencild {

// Passes `text` to the log of `options`, or without one to standard error.
inline void Log(const CompileOptions& options, const std::string& text) {
  if (options.log) return options.log(text);
  std::fprintf(stderr, "stencild: %s\n", Printable(text).c_str());
}

}  // namespace stencild

#endif  // STENCILD_CLIENT_LOG_H_
