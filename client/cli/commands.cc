#include "client/cli/commands.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/os/file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/values/step_values.h"
#include "client/cli/files/file_arguments.h"
#include "client/cli/files/output_files.h"
#include "client/cli/files/results.h"
#include "client/cli/interruption.h"
#include "client/cli/report.h"
#include "client/cli/run/local_run.h"
#include "client/cli/run/progress_bar.h"
#include "client/explain/forms.h"
#include "client/explain/request.h"
#include "ir/text/lexer.h"
#include "stencild/client/connection.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"

namespace stencild::cli {
namespace {

absl::StatusOr<ir::Program> ReadProgram(const Flags& flags) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(flags.file, ir::kMaxTextBytes));
  return ir::Parse(text, flags.file, {.real = flags.real, .warn = Warn});
}

// Returns the options for a compilation that stencilctl requests itself, and not through a job.
// These get the default backend if the command line names none.
CompileOptions OptionsWithDefaultBackend(const Flags& flags) {
  CompileOptions options = flags.compile;
  if (options.backend.empty()) options.backend = CompileOptions().backend;
  return options;
}

std::string ShowText(const Flags& flags, const std::string& text) {
  return flags.json ? Dump({{"text", text}}) : text;
}

absl::StatusOr<explain::Sizes> ParseSizes(const std::vector<std::string>& uses) {
  explain::Sizes sizes;
  for (const std::string& use : uses) {
    const size_t equals = use.rfind('=');
    int64_t size = 0;
    if (equals == std::string::npos || !absl::SimpleAtoi(use.substr(equals + 1), &size)) {
      return Invalid("--size ", use, ": give a dimension and a whole number, as in K=80");
    }
    if (!sizes.emplace(use.substr(0, equals), size).second) {
      return Invalid("--size ", use, ": that dimension has a size already");
    }
  }
  return sizes;
}

// Describes where `view` was saved. Returns the description as JSON, and appends it to `text`.
Json Describe(const std::string& name, const FileSpec& file, const Array& view, std::string& text) {
  Json json = {{"file", file.path}};
  if (file.is_netcdf) json["variable"] = file.variable.empty() ? name : file.variable;
  std::vector<std::string> axes;
  std::vector<int64_t> start;
  std::vector<int64_t> shape;
  for (const Axis& axis : view.axes) {
    axes.emplace_back(axis.name);
    start.push_back(axis.start);
    shape.push_back(axis.size);
  }
  json.update({{"axes", axes}, {"start", start}, {"shape", shape}});
  absl::StrAppend(&text, Printable(name), ": ", Name(view.type), "[", absl::StrJoin(shape, ", "),
                  "] in ", Printable(file.path), file.variable.empty() ? "" : ":",
                  Printable(file.variable), "\n");
  return json;
}

void DescribeResults(Invocation& invocation, Json& json, std::string& text) {
  for (const char* group : {"outputs", "series", "snapshots"}) json[group] = Json::object();
  for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
    const auto& [spec, array, history] = invocation.arguments[id];
    const std::string& name = invocation.signature().parameters[id].name;
    if (!spec.out.empty())
      json["outputs"][name] = Describe(name, spec.out, invocation.View(id), text);
    if (spec.history_interval == 0) continue;
    Json entry = {{"interval", spec.history_interval}};
    if (!spec.history.empty()) {
      entry.update(Describe(name, spec.history, invocation.ViewHistory(id), text));
    }
    if (spec.axes.empty()) {
      const Series series = {.label = name, .type = history.type, .values = invocation.Values(id)};
      entry.update(ToJson(series, spec.history_interval));
      text += ShowSeries(series);
    }
    json[spec.axes.empty() ? "series" : "snapshots"][name] = std::move(entry);
  }
}

// Adds why the run has ended to `json` and `text`. Returns an error if it was told to stop at a
// value that is not finite, and has.
absl::Status DescribeEnding(const Invocation& invocation, Json& json, std::string& text) {
  json["completed_steps"] = invocation.steps;
  if (const ParameterId until = invocation.control.until; until != kNone) {
    json["condition_met"] = invocation.condition_met;
    absl::StrAppend(
        &text, "'", Printable(invocation.signature().parameters[until].name),
        invocation.condition_met ? "' became true in step " : "' is still false after step ",
        invocation.steps, "\n");
  }
  std::optional<NotFinite> first;
  for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
    const ArgumentSpec& spec = invocation.arguments[id].spec;
    if (spec.history_interval == 0 || !spec.axes.empty()) continue;
    const std::vector<Scalar> values = invocation.Values(id);
    const auto found = std::ranges::find_if_not(values, IsFinite);
    const int64_t step = (found - values.begin() + 1) * spec.history_interval;
    if (found == values.end() || (first && first->step <= step)) continue;
    first = {step, invocation.signature().parameters[id].name};
  }
  if (!first) return absl::OkStatus();
  json["not_finite"] = ToJson(*first);
  const std::string message = DescribeNotFinite(first->name, first->step);
  if (invocation.control.stop_if_not_finite) {
    return absl::OutOfRangeError(message + "\n  the results of that step have been saved");
  }
  Warn("warning: " + message);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> Compile(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  const CompileOptions options = OptionsWithDefaultBackend(flags);
  ASSIGN_OR_RETURN(const CompileReceipt receipt, CompileOnly(*connection, program, options));
  if (!flags.artifact_file.empty()) {
    ASSIGN_OR_RETURN(const std::string artifact, connection->Fetch(receipt.digest));
    RETURN_IF_ERROR(WriteWhole({{.path = flags.artifact_file, .body = artifact}}));
  }
  Json json = ToJson(receipt);
  std::string text = ShowMembers(json);
  ASSIGN_OR_RETURN(const std::vector<KernelUsage> kernels, FetchKernelUsage(*connection, receipt));
  for (const auto& [symbol, registers, spill_bytes] : kernels) {
    json["kernels"].push_back(
        {{"symbol", symbol}, {"registers", registers}, {"spill_bytes", spill_bytes}});
    absl::StrAppend(&text, "kernel ", symbol, ": ", registers, " registers, ", spill_bytes,
                    " bytes spilled\n");
  }
  return flags.json ? Dump(json) : text;
}

absl::StatusOr<std::string> Run(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags));
  ASSIGN_OR_RETURN(
      Invocation invocation,
      LoadArguments(program, flags.arguments, flags.remote ? Place::kDaemon : Place::kHere));
  RETURN_IF_ERROR(CheckResultFiles(invocation));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  Json json;
  std::string text;
  if (flags.remote) {
    ASSIGN_OR_RETURN(const Job job,
                     RunRemotely(connection, flags.compile, flags.remote_options, invocation));
    json["job"] = ToJson(job);
    text = ShowOutcome(job) + "\n";
  } else {
    ASSIGN_OR_RETURN(const CompileReceipt receipt,
                     RunLocally(connection, OptionsWithDefaultBackend(flags), invocation));
    RETURN_IF_ERROR(SaveResults(invocation));
    json = ToJson(receipt);
  }
  DescribeResults(invocation, json, text);
  const absl::Status ending = DescribeEnding(invocation, json, text);
  std::string output = flags.json ? Dump(json) : PrintableLines(text);
  if (!ending.ok()) return FailAfterPrinting(output, ending);
  return output;
}

absl::StatusOr<std::string> Tune(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags));
  ASSIGN_OR_RETURN(Invocation invocation, LoadArguments(program, flags.arguments, Place::kTrials));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  const absl::Duration limit = absl::Seconds(flags.seconds);
  const auto tune = [&, start = absl::Now()] {
    DeferInterruptions();
    ProgressBar bar;
    const auto observe = [&](const tuning::Outcome& outcome) {
      bar.ShowTime(absl::Now() - start, limit, tuning::Describe(outcome));
      return !IsInterrupted();
    };
    return flags.remote ? TuneRemotely(connection, flags.compile, flags.remote_options.device_id,
                                       invocation, limit, observe)
                        : TuneLocally(connection, OptionsWithDefaultBackend(flags), invocation,
                                      limit, observe);
  };
  ASSIGN_OR_RETURN(const tuning::Report report, tune());

  const tuning::Outcome& outcome = report.outcome;
  std::string output =
      flags.json ? Dump({{"device", report.winner.device()},
                         {"tuning", outcome.tuning},
                         {"schedules", outcome.tried},
                         {"default_seconds", absl::ToDoubleSeconds(outcome.default_time)},
                         {"ratio", outcome.ratio},
                         {"recorded", report.recorded.ok()}})
                 : absl::StrCat(
                       tuning::Describe(outcome), "\n",
                       report.recorded.ok() ? "recorded for " + report.winner.device() + "\n" : "");
  if (!report.recorded.ok())
    return FailAfterPrinting(output, Annotate(report.recorded, "nothing is recorded"));
  if (report.notice.empty()) return output;
  return FailAfterPrinting(
      output, absl::FailedPreconditionError("only this node has the record: " + report.notice));
}

absl::StatusOr<std::string> Explain(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags));
  ASSIGN_OR_RETURN(const explain::Sizes sizes, ParseSizes(flags.sizes));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  const CompileOptions options = OptionsWithDefaultBackend(flags);
  if (flags.stage) {
    ASSIGN_OR_RETURN(const std::string text,
                     explain::FetchStage(*connection, program, options, *flags.stage));
    return ShowText(flags, text);
  }
  ASSIGN_OR_RETURN(const explain::Explanation explanation,
                   explain::FetchExplanation(*connection, program, options, sizes));
  if (flags.dot) return ShowText(flags, ToDot(explanation));
  return flags.json ? explain::ToJson(explanation) : ToText(explanation);
}

absl::StatusOr<std::string> Print(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags));
  return ShowText(flags, ir::Print(program));
}

absl::StatusOr<std::string> ShowStatistics(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const DaemonStatistics statistics, connection->Statistics());
  return Show(flags.json, {{"address", connection->address()},
                           {"version", statistics.version},
                           {"process_id", statistics.process_id},
                           {"compilations", statistics.compilations},
                           {"failed_compilations", statistics.failed_compilations},
                           {"hits", statistics.hits},
                           {"misses", statistics.misses},
                           {"rejections", statistics.rejections},
                           {"queued", statistics.queued},
                           {"running", statistics.running},
                           {"cache_entries", statistics.cache_entries},
                           {"cache_bytes", statistics.cache_bytes},
                           {"cache_capacity_bytes", statistics.cache_capacity_bytes},
                           {"cache_faults", statistics.cache_faults},
                           {"upstream_fetches", statistics.upstream_fetches},
                           {"upstream_failures", statistics.upstream_failures},
                           {"refusals", statistics.refusals}});
}

absl::StatusOr<std::string> ListBackends(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const std::vector<BackendListing> backends, connection->ListBackends());
  Json list = Json::array();
  std::string text;
  for (const auto& [name, version, targets, unavailable] : backends) {
    list.push_back({{"name", name}, {"version", version}, {"targets", targets}});
    if (!unavailable.empty()) {
      list.back()["unavailable"] = unavailable;
      absl::StrAppend(&text, name, " is unavailable: ", unavailable, "\n");
      continue;
    }
    absl::StrAppend(&text, name, " (", version, ")", targets.empty() ? "" : ": ",
                    absl::StrJoin(targets, ", "), "\n");
  }
  return flags.json ? Dump({{"backends", list}}) : text;
}

absl::StatusOr<std::string> Stop(const Flags& flags) {
  ASSIGN_OR_RETURN(const bool stopped, Connection::StopDaemon(flags.address));
  if (flags.json) return Dump({{"stopped", stopped}});
  return stopped ? "the daemon has stopped\n" : "no daemon is running\n";
}

}  // namespace stencild::cli
