// Says why a request missed the cache.

#ifndef STENCILD_SERVER_COMPILE_MISS_EXPLAINER_H_
#define STENCILD_SERVER_COMPILE_MISS_EXPLAINER_H_

#include <string>

#include "absl/synchronization/mutex.h"
#include "cache/cache.h"
#include "server/compile/compile_queue.h"

namespace stencild::server {

// Thread-safe.
class MissExplainer {
 public:
  // `cache` must outlive the explainer.
  explicit MissExplainer(cache::Cache& cache) : cache_(cache) {}

  // Finds the entry that is most like `task` among those with its program's name, and returns a
  // clause such as "the nearest entry, 3fa1b2c4d5e6f708, differs in the target (sm_80, not sm_90)".
  // It also logs that. The result is empty for a request that is large, or that asks for a stage.
  std::string Explain(const CompileTask& task);

 private:
  cache::Cache& cache_;
  // Explaining decodes programs, so one miss is explained at a time to bound the memory.
  absl::Mutex mutex_;
  // All ranks of a model miss together, and one line in the log is enough.
  std::string last_logged_key_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_COMPILE_MISS_EXPLAINER_H_
