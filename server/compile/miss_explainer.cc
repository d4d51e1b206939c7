#include "server/compile/miss_explainer.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "backends/compilation.h"
#include "rpc/labels.h"
#include "server/compile/decoding_budget.h"
#include "server/compile/differences.h"
#include "server/log.h"
#include "stencild/v1/service.pb.h"

namespace stencild::server {
namespace {

// These bound the work of a miss in a cache that has many programs of one name.
constexpr int kMostCandidates = 32;
constexpr int64_t kMostBytesRead = 32 << 20;
// As many as `stencilctl cache list` shows.
constexpr int kDigitsOfAKey = 16;

struct Nearest {
  std::string key;
  Differences differences;
};

// Among equally near entries, it returns the most recently used.
std::optional<Nearest> FindNearest(cache::Cache& cache, const std::vector<cache::Entry>& candidates,
                                   const v1::Artifact& wanted) {
  std::optional<Nearest> nearest;
  int64_t bytes_read = 0;
  for (const cache::Entry& entry : candidates) {
    if (!IsLabelOfAnArtifact(entry.label) || entry.size > kMostBytesRead - bytes_read) continue;
    bytes_read += entry.size;
    const cache::SharedBlob blob = cache.Read(entry.digest);
    v1::Artifact cached;
    if (blob == nullptr || !cached.ParseFromString(*blob)) continue;
    Differences differences = Compare(cached, wanted);
    if (differences.phrases.empty()) continue;
    if (!nearest || differences.distance < nearest->differences.distance) {
      nearest = {entry.key, std::move(differences)};
    }
  }
  return nearest;
}

std::optional<v1::Artifact> WantedBy(const CompileTask& task) {
  v1::CompileRequest request;
  if (!request.ParseFromString(task.request)) return std::nullopt;
  const auto compilation = backends::Prepare(request.program(), request.variant());
  if (!compilation.ok()) return std::nullopt;
  return backends::ArtifactHeader(*compilation);
}

}  // namespace

std::string MissExplainer::Explain(const CompileTask& task) {
  if (task.request.size() > kLargeRequestBytes || !IsLabelOfAnArtifact(task.label)) return "";
  const absl::MutexLock lock(&mutex_);
  const std::vector<cache::Entry> candidates =
      cache_.ListLabelled(LabelPrefix(NameInLabel(task.label)), kMostCandidates);
  const std::optional<v1::Artifact> wanted = candidates.empty() ? std::nullopt : WantedBy(task);
  const std::optional<Nearest> nearest =
      wanted ? FindNearest(cache_, candidates, *wanted) : std::nullopt;

  const std::string reason =
      nearest
          ? absl::StrCat("the nearest entry, ", nearest->key.substr(0, kDigitsOfAKey),
                         ", differs in ", absl::StrJoin(nearest->differences.phrases, " and in "))
          : "the cache has no program of that name";
  // The first compilation of a program is no surprise, and has its own line in the log.
  if ((nearest || task.cached_only) && std::exchange(last_logged_key_, task.key) != task.key) {
    Log(Severity::kInfo, {"missed", {{"key", task.key}, {"nearest", nearest ? nearest->key : ""}}},
        task.label, " is not in the cache: ", reason);
  }
  return reason;
}

}  // namespace stencild::server
