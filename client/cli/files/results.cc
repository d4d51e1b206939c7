#include "client/cli/files/results.h"

#include <filesystem>
#include <map>
#include <ranges>
#include <set>
#include <system_error>
#include <vector>

#include "base/status.h"
#include "base/values/arithmetic.h"
#include "client/cli/files/output_files.h"
#include "client/cli/netcdf/netcdf.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

// Returns the names of the parameters that supply the first values of what the program writes.
std::set<std::string> StateOf(const Invocation& invocation) {
  std::set<std::string> names;
  for (const ParameterId id : ir::Outputs(invocation.program)) {
    const ParameterId origin = invocation.origins[id];
    if (origin != kNone) names.insert(invocation.signature().parameters[origin].name);
  }
  return names;
}

netcdf::Clock ClockOf(const Invocation& invocation) {
  netcdf::Clock clock = {.state = StateOf(invocation)};
  if (invocation.control.time == kNone) return clock;
  const int64_t interval = invocation.SnapshotInterval();
  if (invocation.times.empty()) {
    const double length = ToDouble(*invocation.arguments[invocation.control.time].spec.value);
    for (int64_t step = interval; step <= invocation.steps; step += interval) {
      clock.snapshots.push_back(static_cast<double>(step) * length);
    }
    return clock;
  }
  clock.start = ToDouble(invocation.times[0]);
  for (const Scalar time : invocation.times | std::views::drop(1)) {
    clock.snapshots.push_back(ToDouble(time));
  }
  return clock;
}

// The files that the results of an invocation go to. The invocation must outlive this.
class ResultFiles {
 public:
  ResultFiles(Invocation& invocation, bool has_run) : invocation_(invocation), has_run_(has_run) {
    for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
      FileArgument& argument = invocation.arguments[id];
      const ArgumentSpec& spec = argument.spec;
      if (!spec.out.empty()) Add(id, spec.out, argument.array, invocation.View(id), 0);
      if (!spec.history.empty()) {
        Add(id, spec.history, argument.history, invocation.ViewHistory(id), spec.history_interval);
      }
    }
    for (const auto& [target, set] : sets_) {
      const auto write = [&aliases = invocation.aliases, &set](const FileDescriptor& draft) {
        return netcdf::Write(set, aliases, draft);
      };
      files_.push_back({.path = set.path, .write = write});
    }
  }

  absl::Status Check() const {
    RETURN_IF_ERROR(CheckWritable(files_));
    for (const auto& [target, set] : sets_) {
      RETURN_IF_ERROR(netcdf::Check(set, invocation_.aliases));
    }
    return absl::OkStatus();
  }

  absl::Status Save() const { return WriteWhole(files_); }

 private:
  void Add(ParameterId id, const FileSpec& file, const NpyArray& array, Array view,
           int64_t interval) {
    if (!file.is_netcdf) {
      files_.push_back({file.path, NpyHeader(array), array.bytes});
      return;
    }
    std::error_code error;
    const fs::path target = fs::weakly_canonical(fs::path(".") / file.path, error);
    netcdf::OutputSet& set = sets_[error ? fs::path(file.path) : target];
    set.path = file.path;
    set.overwrite = invocation_.overwrite;
    set.inputs = &invocation_.netcdf_inputs;
    set.clock = ClockOf(invocation_);
    set.advances = invocation_.steps > 1 || !set.clock.state.empty();
    set.are_records_known =
        has_run_ || (invocation_.control.until == kNone &&
                     !invocation_.control.stop_if_not_finite && invocation_.times.empty());
    const Parameter& parameter = invocation_.signature().parameters[id];
    const ParameterId origin = invocation_.origins[id];
    set.outputs.push_back({file.variable.empty() ? parameter.name : file.variable, &parameter,
                           &invocation_.arguments[id].spec, std::move(view), interval,
                           origin == kNone ? "" : invocation_.signature().parameters[origin].name});
  }

  const Invocation& invocation_;
  const bool has_run_;
  // The NetCDF outputs by their resolved path, because one file can be named in several ways.
  std::map<fs::path, netcdf::OutputSet> sets_;
  std::vector<OutputFile> files_;
};

}  // namespace

absl::Status CheckResultFiles(Invocation& invocation) {
  return ResultFiles(invocation, /*has_run=*/false).Check();
}

absl::Status SaveResults(Invocation& invocation) {
  return ResultFiles(invocation, /*has_run=*/true).Save();
}

}  // namespace stencild::cli
