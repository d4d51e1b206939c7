// The arguments of a program, as they come from files and go to files.

#ifndef STENCILD_CLIENT_CLI_FILE_ARGUMENTS_H_
#define STENCILD_CLIENT_CLI_FILE_ARGUMENTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/array.h"
#include "client/cli/argument_flags.h"
#include "client/cli/npy.h"
#include "ir/program.h"

namespace stencild::cli {

struct FileArgument {
  // An array's `start` is present.
  ArgumentSpec spec;
  NpyArray array;
};

// One for each parameter. Reads the inputs, and makes zeros for the outputs that have none.
absl::StatusOr<std::vector<FileArgument>> LoadArguments(const ir::Program& program,
                                                        const ArgumentFlags& flags);

// Views of `arguments`, with their axes in the declared order.
std::vector<Argument> ViewArguments(const Signature& signature,
                                    std::vector<FileArgument>& arguments);

// Writes those that have an `out`: all of them, or none.
absl::Status SaveOutputs(const std::vector<FileArgument>& arguments);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILE_ARGUMENTS_H_
