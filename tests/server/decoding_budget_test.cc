#include "server/compile/decoding_budget.h"

#include <atomic>
#include <thread>
#include <vector>

#include "absl/synchronization/notification.h"
#include "gtest/gtest.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"

namespace stencild::server {
namespace {

TEST(DecodingBudget, TakesLargeRequestsInTurnAndTurnsAwayTooMany) {
  DecodingBudget budget;
  absl::Notification go;
  std::atomic<int> begun = 0;
  std::atomic<int> refused = 0;
  std::vector<std::jthread> clients;
  for (int i = 0; i < 4; ++i) {
    clients.emplace_back([&] {
      const absl::Status status = budget.Admit(100 << 20, [&] {
        ++begun;
        go.WaitForNotification();
        return absl::OkStatus();
      });
      if (absl::IsResourceExhausted(status)) ++refused;
    });
  }
  EXPECT_TRUE(Eventually([&] { return refused == 2 && begun > 0; }));
  EXPECT_OK(budget.Admit(1000, absl::OkStatus));
  EXPECT_EQ(begun, 1);
  go.Notify();
  clients.clear();
  EXPECT_EQ(begun, 2);
}

}  // namespace
}  // namespace stencild::server
