#ifndef STENCILD_IR_PRINTER_H_
#define STENCILD_IR_PRINTER_H_

#include <string>

#include "../ir/program.h"

namespace stencild::ir {

// The text form of `program`. Parsing it gives the same program, but for the locations.
std::string Print(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PRINTER_H_
