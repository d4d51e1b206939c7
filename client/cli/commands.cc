#include "client/cli/commands.h"

#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/status.h"
#include "client/cli/file_arguments.h"
#include "client/cli/output_files.h"
#include "client/connection.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "nlohmann/json.hpp"

namespace stencild::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  // A file's name need not be UTF-8.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

// A flat object as JSON, or with a line for each member.
std::string Show(const Flags& flags, const Json& object) {
  if (flags.json) return Dump(object);
  std::string text;
  for (const auto& [name, value] : object.items()) {
    absl::StrAppend(&text, name, ": ", value.is_string() ? value.get<std::string>() : value.dump(),
                    "\n");
  }
  return text;
}

Json ToJson(const CompileReceipt& receipt) {
  return {{"key", receipt.key},
          {"digest", receipt.digest},
          {"cache", receipt.cache_hit ? "hit" : "miss"}};
}

absl::StatusOr<ir::Program> ReadProgram(const std::string& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  return ir::Parse(text, file);
}

// Spares Fortran-ordered files a compilation for a layout that they do not have.
Contiguous LikeliestLayout(const Signature& signature, const std::vector<Argument>& arguments) {
  const Layout layout = LayoutOf(signature, arguments);
  return layout == HorizontalLayout(signature) ? Contiguous::kHorizontal : Contiguous::kVertical;
}

}  // namespace

absl::StatusOr<std::string> Compile(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags.file));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const CompileReceipt receipt, CompileOnly(*connection, program, flags.compile));
  if (!flags.artifact_file.empty()) {
    ASSIGN_OR_RETURN(const std::string artifact, connection->Fetch(receipt.digest));
    RETURN_IF_ERROR(WriteWhole({{.path = flags.artifact_file, .body = artifact}}));
  }
  return Show(flags, ToJson(receipt));
}

absl::StatusOr<std::string> Run(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags.file));
  const Signature& signature = program.signature;
  ASSIGN_OR_RETURN(std::vector<FileArgument> arguments, LoadArguments(program, flags.arguments));
  const std::vector<Argument> views = ViewArguments(signature, arguments);
  CompileOptions options = flags.compile;
  options.contiguous = LikeliestLayout(signature, views);
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const auto stencil, Stencil::Compile(connection, program, options));
  RETURN_IF_ERROR(stencil->Run(views));
  RETURN_IF_ERROR(SaveOutputs(arguments));

  Json json = ToJson(stencil->receipt());
  json["outputs"] = Json::object();
  std::string text;
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto& [spec, array] = arguments[id];
    if (spec.out.empty()) continue;
    const std::string& name = signature.parameters[id].name;
    json["outputs"][name] = {{"file", spec.out}, {"start", *spec.start}, {"shape", array.shape}};
    absl::StrAppend(&text, name, ": ", Name(array.type), "[", absl::StrJoin(array.shape, ", "),
                    "] in ", spec.out, "\n");
  }
  return flags.json ? Dump(json) : text;
}

absl::StatusOr<std::string> Print(const Flags& flags) {
  ASSIGN_OR_RETURN(const ir::Program program, ReadProgram(flags.file));
  const std::string text = ir::Print(program);
  return flags.json ? Dump({{"text", text}}) : text;
}

absl::StatusOr<std::string> ShowStatistics(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const DaemonStatistics statistics, connection->Statistics());
  return Show(flags, {{"address", connection->address()},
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
                      {"cache_faults", statistics.cache_faults}});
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

absl::StatusOr<std::string> ListCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const std::vector<CacheListing> entries, connection->ListCache());
  Json list = Json::array();
  std::string text;
  for (const CacheListing& entry : entries) {
    const std::string last_use =
        absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", entry.last_use, absl::UTCTimeZone());
    list.push_back({{"key", entry.key},
                    {"digest", entry.digest},
                    {"size_bytes", entry.size_bytes},
                    {"last_use", last_use},
                    {"label", entry.label}});
    absl::StrAppendFormat(&text, "%.16s  %9d bytes  %s  %s\n", entry.key, entry.size_bytes,
                          last_use, entry.label);
  }
  return flags.json ? Dump({{"entries", list}}) : text;
}

absl::StatusOr<std::string> ClearCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const int64_t removed, connection->ClearCache());
  return Show(flags, {{"removed_entries", removed}});
}

absl::StatusOr<std::string> Stop(const Flags& flags) {
  ASSIGN_OR_RETURN(const bool stopped, Connection::StopDaemon(flags.address));
  if (flags.json) return Dump({{"stopped", stopped}});
  return stopped ? "the daemon has stopped\n" : "no daemon is running\n";
}

}  // namespace stencild::cli
