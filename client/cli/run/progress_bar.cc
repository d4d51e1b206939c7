#include "client/cli/run/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/os/environment.h"
#include "base/os/file.h"

namespace stencild::cli {
namespace {

constexpr absl::Duration kRedrawPeriod = absl::Milliseconds(50);
constexpr int kBarWidth = 20;
constexpr absl::string_view kEraseLine = "\r\x1b[K";

std::string DescribeSteps(int64_t done, int64_t total, absl::Duration taken) {
  std::string text = absl::StrCat("step ", done, " of ", total);
  if (done == 0 || done == total) return text;
  const absl::Duration left = absl::Ceil(taken / done * (total - done), absl::Seconds(1));
  return absl::StrCat(text, ", ", absl::FormatDuration(left), " left");
}

}  // namespace

ProgressBar::ProgressBar()
    : is_terminal_(isatty(STDERR_FILENO) != 0 && EnvironmentVariable("TERM") != "dumb") {}

ProgressBar::~ProgressBar() {
  if (last_drawn_ != absl::InfinitePast()) WriteAll(STDERR_FILENO, kEraseLine).IgnoreError();
}

void ProgressBar::ShowSteps(int64_t done, int64_t total, absl::Time start) {
  if (IsDue()) Draw(done, total, DescribeSteps(done, total, absl::Now() - start));
}

void ProgressBar::ShowJob(const Job& job) {
  if (!IsDue()) return;
  const std::string stage = job.state == JobState::kQueued
                                ? "queued"
                                : DescribeSteps(job.completed_steps, job.steps, job.step_duration);
  Draw(job.completed_steps, job.steps, absl::StrCat(stage, " on ", job.device_id));
}

void ProgressBar::ShowTransfer(absl::string_view verb, absl::string_view name, int64_t done,
                               int64_t total) {
  if (IsDue()) Draw(done, total, absl::StrCat(verb, " ", name, ", ", DescribeBytes(total)));
}

void ProgressBar::ShowTime(absl::Duration taken, absl::Duration limit, const std::string& text) {
  if (IsDue()) Draw(absl::ToInt64Milliseconds(taken), absl::ToInt64Milliseconds(limit), text);
}

bool ProgressBar::IsDue() { return is_terminal_ && absl::Now() - last_drawn_ >= kRedrawPeriod; }

void ProgressBar::Draw(int64_t done, int64_t total, const std::string& text) {
  last_drawn_ = absl::Now();
  const double share = total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 1;
  const std::string bar(static_cast<size_t>(std::clamp(share, 0.0, 1.0) * kBarWidth), '#');
  std::string line =
      absl::StrFormat("[%-*s] %3d%%  %s", kBarWidth, bar, static_cast<int>(100 * share), text);
  // A line that wraps could not be erased.
  if (winsize size = {}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line.resize(std::min<size_t>(line.size(), size.ws_col - 1));
  }
  WriteAll(STDERR_FILENO, absl::StrCat(kEraseLine, line)).IgnoreError();
}

std::string DescribeBytes(int64_t bytes) {
  constexpr std::array<const char*, 5> kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto count = static_cast<double>(bytes);
  size_t unit = 0;
  for (; count >= 1024 && unit + 1 < kUnits.size(); ++unit) count /= 1024;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1, count, kUnits[unit]);
}

}  // namespace stencild::cli
