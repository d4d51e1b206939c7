#include "client/cli/files/results.h"

#include <filesystem>
#include <map>
#include <system_error>
#include <vector>

#include "base/status.h"
#include "client/cli/files/output_files.h"
#include "client/cli/netcdf/netcdf.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

// The files that the results of an invocation go to. The invocation must outlive this.
class ResultFiles {
 public:
  explicit ResultFiles(Invocation& invocation) : invocation_(invocation) {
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
    const Parameter& parameter = invocation_.signature().parameters[id];
    set.outputs.push_back({file.variable.empty() ? parameter.name : file.variable, &parameter,
                           &invocation_.arguments[id].spec, std::move(view), interval});
  }

  const Invocation& invocation_;
  // The NetCDF outputs by their resolved path, because one file can be named in several ways.
  std::map<fs::path, netcdf::OutputSet> sets_;
  std::vector<OutputFile> files_;
};

}  // namespace

absl::Status CheckResultFiles(Invocation& invocation) { return ResultFiles(invocation).Check(); }

absl::Status SaveResults(Invocation& invocation) { return ResultFiles(invocation).Save(); }

}  // namespace stencild::cli
