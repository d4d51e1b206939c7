// The `stencilctl cache` subcommands, which inspect, trim, export and import the daemon's cache.

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/channel.h"
#include "client/cli/cache_file.h"
#include "client/cli/commands.h"
#include "client/cli/files/output_files.h"
#include "client/cli/front_end_records.h"
#include "client/cli/report.h"
#include "rpc/toolchains.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::cli {
namespace {

using Stub = v1::Daemon::Stub;

constexpr size_t kBytesOfABatch = 4 << 20;

template <typename Request, typename Response>
absl::StatusOr<Response> Ask(const Flags& flags,
                             grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Response*),
                             const Request& request = {}) {
  ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(flags.address));
  return Caller(destination).Call(method, request);
}

// Whoever names a daemon on the command line is looking after that daemon, and not their own runs.
bool IncludesOwnRecords(const Flags& flags) { return flags.address.empty(); }

absl::Status SendEntries(const std::string& file, Caller& caller) {
  v1::ImportCacheEntriesRequest batch;
  size_t bytes = 0;
  const auto send = [&] {
    bytes = 0;
    return caller.Call(&Stub::ImportCacheEntries, std::exchange(batch, {})).status();
  };
  const auto add = [&](v1::CacheEntry& entry) {
    bytes += entry.ByteSizeLong();
    *batch.add_entries() = std::move(entry);
    return bytes < kBytesOfABatch ? absl::OkStatus() : send();
  };
  RETURN_IF_ERROR(ReadCacheFile(file, add).status());
  return send();
}

absl::Status WarnOfOtherKeys(const v1::CacheFileRecord::Header& header, Caller& caller) {
  ASSIGN_OR_RETURN(const v1::IdentifyResponse daemon, caller.Call(&Stub::Identify));
  if (daemon.compiler() != header.compiler()) {
    std::cerr << "stencilctl: the entries come from another build of stencild ("
              << Printable(header.version()) << "), and this daemon will find none of them\n";
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::ListBackendsResponse backends, caller.Call(&Stub::ListBackends));
  for (const std::string& toolchain :
       MissingToolchains({header.toolchains().begin(), header.toolchains().end()}, backends)) {
    std::cerr << "stencilctl: this daemon lacks " << Printable(toolchain)
              << ", and will find no entry for that\n";
  }
  return absl::OkStatus();
}

absl::Status EraseCached(absl::flat_hash_set<std::string>& keys, Caller& caller) {
  v1::ListCacheEntriesRequest request;
  do {
    ASSIGN_OR_RETURN(const auto page, caller.Call(&Stub::ListCacheEntries, request));
    for (const auto& entry : page.entries()) keys.erase(entry.key());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ListCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const std::vector<CacheListing> entries, connection->ListCache());
  Json list = Json::array();
  std::string text;
  for (const CacheListing& entry : entries) {
    const std::string last_use = ShowTime(entry.last_use);
    list.push_back({{"key", entry.key},
                    {"digest", entry.digest},
                    {"size_bytes", entry.size_bytes},
                    {"last_use", last_use},
                    {"label", entry.label}});
    absl::StrAppendFormat(&text, "%.16s  %9d bytes  %s  %s\n", entry.key, entry.size_bytes,
                          last_use, Printable(entry.label));
  }
  return flags.json ? Dump({{"entries", list}}) : text;
}

absl::StatusOr<std::string> ClearCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const int64_t removed, connection->ClearCache());
  Json json = {{"removed_entries", removed}};
  if (IncludesOwnRecords(flags)) {
    ASSIGN_OR_RETURN(json["removed_records"], RemoveFrontEndRecords());
  }
  return Show(flags.json, json);
}

absl::StatusOr<std::string> VerifyCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const v1::VerifyCacheResponse found, Ask(flags, &Stub::VerifyCache));
  Json json = {{"intact_entries", found.intact_entries()},
               {"damaged_entries", found.damaged_entries()}};
  if (!found.database_damage().empty()) {
    json["database_damage"] = found.database_damage();
    return FailAfterPrinting(
        Show(flags.json, json),
        absl::DataLossError("the database was damaged, and an empty one has taken its place"));
  }
  if (found.damaged_entries() == 0) return Show(flags.json, json);
  return FailAfterPrinting(
      Show(flags.json, json),
      absl::DataLossError("entries were damaged, and have been repaired or removed"));
}

absl::StatusOr<std::string> TrimCache(const Flags& flags) {
  if (!flags.unused_days && !flags.max_bytes) {
    return Invalid("say what is to go, with --unused-days or --max-size");
  }
  v1::TrimCacheRequest request;
  if (flags.unused_days) {
    request.set_unused_seconds(absl::ToInt64Seconds(absl::Hours(24) * *flags.unused_days));
  }
  if (flags.max_bytes) request.set_max_bytes(*flags.max_bytes);
  ASSIGN_OR_RETURN(const v1::TrimCacheResponse gone, Ask(flags, &Stub::TrimCache, request));
  return Show(flags.json,
              {{"removed_entries", gone.removed_entries()}, {"freed_bytes", gone.freed_bytes()}});
}

absl::StatusOr<std::string> ExportCache(const Flags& flags) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(flags.address));
  ASSIGN_OR_RETURN(const v1::IdentifyResponse daemon, Ask(flags, &Stub::Identify));
  ASSIGN_OR_RETURN(const v1::ListBackendsResponse backends, Ask(flags, &Stub::ListBackends));
  v1::CacheFileRecord::Header header;
  header.set_version(daemon.version());
  header.set_compiler(daemon.compiler());
  for (const std::string& toolchain : Toolchains(backends)) header.add_toolchains(toolchain);
  int64_t written = 0;
  std::vector<v1::FrontEndRecord> records;
  if (IncludesOwnRecords(flags)) {
    ASSIGN_OR_RETURN(records, ReadFrontEndRecords());
  }
  const auto write = [&](const FileDescriptor& file) -> absl::Status {
    CacheFileWriter writer(file, flags.file);
    RETURN_IF_ERROR(writer.Begin(header, records));
    RETURN_IF_ERROR(ReadDaemonsCache(*connection, [&](v1::CacheEntry& entry) {
      ++written;
      return writer.Add(std::move(entry));
    }));
    return writer.End();
  };
  RETURN_IF_ERROR(WriteWhole({{.path = flags.file, .write = write}}));
  Json json = {{"exported_entries", written}};
  if (IncludesOwnRecords(flags)) json["exported_records"] = records.size();
  return Show(flags.json, json);
}

absl::StatusOr<std::string> ImportCache(const Flags& flags) {
  // The whole file is checked before the daemon gets any of it.
  absl::flat_hash_set<std::string> keys;
  const auto note_key = [&](const v1::CacheEntry& entry) {
    keys.insert(entry.key());
    return absl::OkStatus();
  };
  std::vector<v1::FrontEndRecord> records;
  ASSIGN_OR_RETURN(const v1::CacheFileRecord::Header header,
                   ReadCacheFile(flags.file, note_key, &records));
  const size_t count = keys.size();

  ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(flags.address));
  Caller caller(destination);
  RETURN_IF_ERROR(SendEntries(flags.file, caller));
  RETURN_IF_ERROR(WarnOfOtherKeys(header, caller));
  RETURN_IF_ERROR(EraseCached(keys, caller));
  if (!keys.empty()) {
    return absl::ResourceExhaustedError(
        absl::StrCat(keys.size(), " of the ", count,
                     " entries have been evicted already: give the daemon a larger --cache-size"));
  }
  Json json = {{"imported_entries", count}};
  if (IncludesOwnRecords(flags)) {
    for (const v1::FrontEndRecord& record : records) RETURN_IF_ERROR(WriteFrontEndRecord(record));
    json["imported_records"] = records.size();
  }
  return Show(flags.json, json);
}

}  // namespace stencild::cli
