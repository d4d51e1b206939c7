#include "client/cli/run/recovery.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace stencild::cli {
namespace {

// More would push the error off the screen.
constexpr size_t kMostSnapshots = 16;

std::string QuoteForShell(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/:._-", c);
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

}  // namespace

std::string RecoveryCommands(const std::string& address, const std::string& job_id,
                             const std::vector<LeftResult>& outputs,
                             const std::vector<LeftResult>& snapshots) {
  const std::string prefix = absl::StrCat("\n    stencilctl --address ", QuoteForShell(address));
  std::string text = absl::StrCat(prefix, " jobs watch ", job_id, " --json");
  const auto save = [&](const LeftResult& result) {
    absl::StrAppend(&text, prefix, " buffers save ", result.buffer_id, " ",
                    QuoteForShell(absl::StrCat(job_id, "-", result.name, ".npy")));
  };
  std::ranges::for_each(outputs, save);
  const size_t skipped = snapshots.size() - std::min(snapshots.size(), kMostSnapshots);
  for (size_t i = skipped; i < snapshots.size(); ++i) save(snapshots[i]);
  if (skipped > 0) {
    absl::StrAppend(&text, "\n    # The first command lists ", skipped, " earlier snapshots too.");
  }
  return text;
}

}  // namespace stencild::cli
