#ifndef STENCILD_CLIENT_CLI_RUN_PROGRESS_BAR_H_
#define STENCILD_CLIENT_CLI_RUN_PROGRESS_BAR_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "stencild/client/job.h"

namespace stencild::cli {

// One line on standard error, which is redrawn in place and erased at the end. Nothing is written
// unless standard error is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // These limit how often they redraw, so they may be called at any rate.
  void ShowSteps(int64_t done, int64_t total, absl::Time start);
  void ShowJob(const Job& job);
  void ShowTransfer(absl::string_view verb, absl::string_view name, int64_t done, int64_t total);
  void ShowTime(absl::Duration taken, absl::Duration limit, const std::string& text);

 private:
  bool IsDue();
  void Draw(int64_t done, int64_t total, const std::string& text);

  bool is_terminal_;
  absl::Time last_drawn_ = absl::InfinitePast();
};

// Formats a size, such as "1.5 GiB".
std::string DescribeBytes(int64_t bytes);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_RUN_PROGRESS_BAR_H_
