#include "stencild/client/job.h"

#include <array>

#include "ir/diagnostic.h"

namespace stencild {

absl::string_view Name(JobState state) {
  constexpr std::array<absl::string_view, 7> kNames = {
      "unknown", "queued", "running", "succeeded", "failed", "cancelled", "interrupted"};
  const auto number = static_cast<size_t>(state);
  return kNames[number < kNames.size() ? number : 0];
}

absl::Status Diagnose(const JobRequest& request, const Job& job) {
  const int call = job.failed_call.value_or(kNone);
  if (call < 0 || call >= request.calls.size()) return job.error;
  return ir::Diagnose(request.calls[call].program, job.error);
}

}  // namespace stencild
