// The arguments of a program, as they come from files.

#ifndef STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_
#define STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild::cli {

struct FileArgument {
  // An array's `start` is present.
  ArgumentSpec spec;
  NpyArray array;
  // Room for its series or its snapshots, which lie along one more axis, the first.
  NpyArray history;
};

// All that a command line asks of a program, which must outlive it.
struct Invocation {
  const Signature& signature() const { return program.signature; }

  // Their axes have names, and are in the order of the argument's `spec`.
  Array View(ParameterId id);
  Array ViewHistory(ParameterId id);
  // Where the history keeps what the argument held after `step`, a multiple of its interval.
  Array ViewRecord(ParameterId id, int64_t step);

  // The memory behind View(id).
  const std::string& Bytes(ParameterId id) const;

  // One for each parameter, with its axes in the declared order.
  std::vector<Argument> Arguments();

  const ir::Program& program;
  // One for each parameter.
  std::vector<FileArgument> arguments;
  int64_t steps = 1;
  std::vector<Swap> swaps;
  DimensionAliases aliases;
  bool overwrite = false;
  // The fields that have no array of their own, each with the one whose array it shows.
  std::map<ParameterId, ParameterId> lenders;
};

// `array`, whose axes have names, with them in `order`.
Array Transposed(Array array, const Signature& signature, const std::vector<DimensionId>& order);

// Where the steps are made. A job has buffers of its own, so its fields may share their first
// values.
enum class Place { kHere, kDaemon };

// Reads the inputs. A field that has none starts as the one that it is swapped with, or as zeros.
absl::StatusOr<Invocation> LoadArguments(const ir::Program& program, const ArgumentFlags& flags,
                                         Place place = Place::kHere);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_
