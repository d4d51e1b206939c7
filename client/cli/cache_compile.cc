// `stencilctl cache compile`, which has the daemon compile cached programs for other targets. Every
// artifact holds the program that it was made from, so this needs neither the model nor the device.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "base/values/layout.h"
#include "client/cli/cache_file.h"
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "proto/conversions.h"
#include "rpc/labels.h"
#include "runtime/executable.h"

namespace stencild::cli {
namespace {

// This is the default limit of a daemon's workers.
constexpr int kRequestsAtOnce = 16;

struct Target {
  std::string backend;
  std::string name;
};

struct Request {
  std::string name;
  // A serialised v1::Program.
  std::string program;
  v1::Variant variant;
};

// `text` is TARGET, or BACKEND:TARGET.
absl::StatusOr<Target> FindTarget(const std::string& text,
                                  const std::vector<BackendListing>& backends) {
  if (const size_t colon = text.find(':'); colon != std::string::npos) {
    return Target{text.substr(0, colon), text.substr(colon + 1)};
  }
  std::vector<std::string> choices;
  for (const BackendListing& backend : backends) {
    if (std::ranges::count(backend.targets, text) > 0) return Target{backend.name, text};
    choices.push_back(absl::StrCat(
        "\n  ", backend.name, ": ",
        backend.unavailable.empty() ? absl::StrJoin(backend.targets, ", ") : backend.unavailable));
  }
  return Invalid("no backend has the target '", text, "'", absl::StrJoin(choices, ""));
}

// Returns the variant that a client would ask for if it ran the artifact's program on `target`.
absl::StatusOr<v1::Variant> Retarget(const v1::Artifact& artifact, const Target& target,
                                     std::optional<Contiguous> contiguous) {
  v1::Variant variant = artifact.variant();
  // A tuning suits only the device on which it was measured.
  variant.clear_tuning();
  if (variant.backend() != target.backend) {
    // The layout and the other options belong to the old backend.
    variant.Clear();
    variant.set_disable_fused_multiply_add(artifact.variant().disable_fused_multiply_add());
    variant.set_check_reads(artifact.variant().check_reads());
    variant.set_check_finite(artifact.variant().check_finite());
  }
  if (contiguous) {
    ASSIGN_OR_RETURN(const Signature signature, FromProto(artifact.signature()));
    const Layout layout = DefaultLayout(signature, *contiguous);
    variant.mutable_layout()->Assign(layout.begin(), layout.end());
  }
  variant.set_backend(target.backend);
  variant.set_target(target.name);
  variant.set_abi_version(kAbiVersion);
  return variant;
}

// Calls `visit` for each entry of the export file if there is one, and otherwise of the cache.
absl::Status ForEachEntry(const std::string& file, Connection& connection,
                          absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit) {
  return file.empty() ? ReadDaemonsCache(connection, visit) : ReadCacheFile(file, visit).status();
}

// Returns one request for each distinct program and variant.
absl::StatusOr<std::vector<Request>> CollectRequests(const Flags& flags, Connection& connection,
                                                     const std::vector<Target>& targets) {
  std::map<std::pair<std::string, std::string>, Request> distinct;
  int without_source = 0;
  RETURN_IF_ERROR(ForEachEntry(flags.file, connection, [&](const v1::CacheEntry& entry) {
    if (!IsLabelOfAnArtifact(entry.label())) return absl::OkStatus();
    ASSIGN_OR_RETURN(const v1::Artifact artifact, runtime::ParseArtifact(entry.artifact()));
    if (!artifact.has_source()) {
      ++without_source;
      return absl::OkStatus();
    }
    Request request = {.program = artifact.source().program()};
    absl::CUnescape(NameInLabel(entry.label()), &request.name);
    for (const Target& target : targets) {
      ASSIGN_OR_RETURN(request.variant, Retarget(artifact, target, flags.compile.contiguous));
      distinct.try_emplace({Sha256(request.program), request.variant.SerializeAsString()}, request);
    }
    return absl::OkStatus();
  }));
  if (without_source > 0) {
    std::cerr << "stencilctl: " << without_source
              << " entries are left out, because release 0.1.0 did not store their programs\n";
  }
  std::vector<Request> requests;
  for (auto& [key, request] : distinct) requests.push_back(std::move(request));
  return requests;
}

absl::StatusOr<CompileReceipt> Send(const Request& request, Connection& connection) {
  v1::Program program;
  if (!program.ParseFromString(request.program))
    return absl::DataLossError("its program is damaged");
  program.set_name(request.name);
  return connection.Compile(program, request.variant);
}

std::vector<absl::StatusOr<CompileReceipt>> SendAll(const std::vector<Request>& requests,
                                                    Connection& connection) {
  std::vector<absl::StatusOr<CompileReceipt>> receipts(requests.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> senders(kRequestsAtOnce);
  for (std::jthread& sender : senders) {
    sender = std::jthread([&] {
      for (size_t i = next++; i < requests.size(); i = next++)
        receipts[i] = Send(requests[i], connection);
    });
  }
  senders.clear();
  return receipts;
}

void ReportFailure(absl::string_view message, const std::vector<std::string>& labels) {
  std::cerr << "stencilctl: ";
  if (!absl::StartsWith(message, labels[0])) {
    std::cerr << Printable(labels[0])
              << (labels.size() > 1 ? absl::StrCat(" and ", labels.size() - 1, " more: ") : ": ");
  }
  std::cerr << PrintableLines(message) << '\n';
}

}  // namespace

absl::StatusOr<std::string> CompileCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const std::vector<BackendListing> backends, connection->ListBackends());
  std::vector<Target> targets;
  for (const std::string& text : flags.targets) {
    ASSIGN_OR_RETURN(targets.emplace_back(), FindTarget(text, backends));
  }
  ASSIGN_OR_RETURN(const std::vector<Request> requests,
                   CollectRequests(flags, *connection, targets));
  if (requests.empty()) {
    return absl::FailedPreconditionError(
        "there is no program to compile: run the model once first, on any small grid");
  }

  const std::vector<absl::StatusOr<CompileReceipt>> receipts = SendAll(requests, *connection);
  // One key may answer two requests, of which only one spells out the default layout.
  std::map<std::string, bool> was_compiled;
  // The labels of the requests that have failed, by their message.
  std::map<absl::string_view, std::vector<std::string>> failures;
  int failed = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (receipts[i].ok()) {
      was_compiled[receipts[i]->key] |= !receipts[i]->cache_hit;
      continue;
    }
    ++failed;
    failures[receipts[i].status().message()].push_back(
        MakeLabel(requests[i].name, requests[i].variant, ""));
  }
  for (const auto& [message, labels] : failures) ReportFailure(message, labels);
  const auto compiled = std::ranges::count(was_compiled | std::views::values, true);
  std::string summary = Show(flags.json, {{"compiled", compiled},
                                          {"already_cached", std::ssize(was_compiled) - compiled},
                                          {"failed", failed}});
  if (failed > 0)
    return FailAfterPrinting(summary, absl::AbortedError("some programs were not compiled"));

  ASSIGN_OR_RETURN(const std::vector<CacheListing> listing, connection->ListCache());
  for (const CacheListing& entry : listing) was_compiled.erase(entry.key);
  if (was_compiled.empty()) return summary;
  return FailAfterPrinting(
      summary, absl::ResourceExhaustedError(absl::StrCat(
                   "the cache has not kept ", was_compiled.size(),
                   " of them: check its disk, or give the daemon a larger --cache-size")));
}

}  // namespace stencild::cli
