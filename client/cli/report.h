// Formats the output of stencilctl's subcommands, either as text for people or as JSON.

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

// Formats an object that has no nested objects, with one line for each member.
std::string ShowMembers(const Json& object);

// Formats `object` with Dump() or with ShowMembers().
inline std::string Show(bool as_json, const Json& object) {
  return as_json ? Dump(object) : ShowMembers(object);
}

// Prints `findings` and returns `failure`. This is for a subcommand that has output although it
// fails.
absl::Status FailAfterPrinting(const std::string& findings, absl::Status failure);

// Formats rows of cells in aligned columns. The first row is the heading, which is left out if
// there are no other rows.
std::string ShowTable(std::vector<std::vector<std::string>> rows);

// Formats a time like "2026-01-31T12:00:00Z".
std::string ShowTime(absl::Time time);

// Returns one line with the first, the last, the least and the greatest value of the series.
std::string ShowSeries(const Series& series);

Json ToJson(const CompileReceipt& receipt);
Json ToJson(const Series& series, int64_t interval);
Json ToJson(const NotFinite& value);
// The result leaves out the job's series and snapshots.
Json ToJson(const Job& job);

// Prints `message` on standard error.
void Warn(const std::string& message);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_REPORT_H_
