// Loads the arguments of a program from the files and values that the command line gives.

#ifndef STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_
#define STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "client/cli/netcdf/metadata.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild::cli {

// One argument, with the memory that holds it.
struct FileArgument {
  // For a field or a table, `spec.start` is always set.
  ArgumentSpec spec;
  NpyArray array;
  // The memory for the argument's series or snapshots. It has one more axis than `array`, which
  // comes first and counts the records.
  NpyArray history;
};

// Everything that a command line asks of one program. The program must outlive this.
struct Invocation {
  const Signature& signature() const { return program.signature; }

  // These return views of an argument and of its history. The axes are named, and are in the order
  // of the argument's `spec.axes`.
  Array View(ParameterId id);
  Array ViewHistory(ParameterId id);
  // Returns the record of the history that holds the argument's value after `step`. `step` must be
  // a multiple of the history's interval.
  Array ViewRecord(ParameterId id, int64_t step);

  // Returns the values of an argument's series.
  std::vector<Scalar> Values(ParameterId id) const;

  // Notes that the run has ended after `completed` steps, and drops the records of later ones.
  void EndAfter(int64_t completed);

  // Returns the number of steps between two snapshots, or zero if there are none.
  int64_t SnapshotInterval() const;

  // Returns the memory that View(id) refers to.
  const std::string& Bytes(ParameterId id) const;

  // Returns an argument for each parameter, with its axes in the declared order.
  std::vector<Argument> Arguments();

  const ir::Program& program;
  // This has one entry for each parameter.
  std::vector<FileArgument> arguments;
  int64_t steps = 1;
  std::vector<Swap> swaps;
  DimensionAliases aliases;
  bool overwrite = false;
  // Maps each field that has no array of its own to the field whose array it shares.
  std::map<ParameterId, ParameterId> shares_array_with;
  StepControl control;
  netcdf::Inputs netcdf_inputs;
  // For each field, the parameter that supplies its initial contents, or kNone.
  std::vector<ParameterId> origins;

  // The run sets these two.
  bool condition_met = false;
  // If `control.time` is a field, its value at the start and at each snapshot.
  std::vector<Scalar> times;
};

// Returns a view of `array` with its axes in `order`. The axes must be named.
Array Transposed(Array array, const Signature& signature, const std::vector<DimensionId>& order);

// Where the program runs: in this process, or as a job of the daemon. A job copies its arguments
// into buffers of its own, so fields with the same initial values can share one array here.
// Trials of tuning run here or there, but keep no results.
enum class Place { kHere, kDaemon, kTrials };

// Reads the input files. A field without an input starts as a copy of the field that it is swapped
// with, or else as zeros.
absl::StatusOr<Invocation> LoadArguments(const ir::Program& program, const ArgumentFlags& flags,
                                         Place place = Place::kHere);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_FILE_ARGUMENTS_H_
