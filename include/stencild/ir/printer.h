// Prints a program in the text form, which docs/reference/language.md describes.

#ifndef STENCILD_IR_PRINTER_H_
#define STENCILD_IR_PRINTER_H_

#include <string>

#include "../ir/program.h"

namespace stencild::ir {

// Returns the text form of `program`. Parsing it gives the same program, except for the source
// locations.
std::string Print(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PRINTER_H_
