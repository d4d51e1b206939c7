// What a command prints, for people or as JSON.

#ifndef STENCILD_CLIENT_CLI_REPORT_H_
#define STENCILD_CLIENT_CLI_REPORT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "nlohmann/json.hpp"
#include "stencild/client/connection.h"
#include "stencild/client/job.h"

namespace stencild::cli {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json);

// A flat object, with a line for each member.
std::string ShowMembers(const Json& object);

// The one or the other.
inline std::string Show(bool as_json, const Json& object) {
  return as_json ? Dump(object) : ShowMembers(object);
}

// For a command that has findings to print although it fails. Prints them, and returns `failure`.
absl::Status FailAfterPrinting(const std::string& findings, absl::Status failure);

// Rows of cells, in aligned columns. The first is the heading; if there is no other, it is left
// out.
std::string ShowTable(std::vector<std::vector<std::string>> rows);

// "2026-01-31T12:00:00Z".
std::string ShowTime(absl::Time time);

// A line with the first, the last, the least and the greatest value.
std::string ShowSeries(const Series& series);

Json ToJson(const CompileReceipt& receipt);
Json ToJson(const Series& series, int64_t interval);
// Without its series and snapshots.
Json ToJson(const Job& job);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_REPORT_H_
