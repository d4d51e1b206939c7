// Puts its own kernels and a stencil's on one queue in turn, and waits only at the end.

#include <stencild.h>

#include <cstdio>
#include <future>
#include <sycl/sycl.hpp>

int main() {
  constexpr int kCells = 1000;
  constexpr int kPoints = kCells * 3;
  const stencild_axis axes[] = {{0, kCells, 1}, {0, 3, kCells}};
  const double by = 2;

  sycl::queue queue{sycl::property::queue::in_order()};
  double* a = sycl::malloc_device<double>(kPoints, queue);
  double* b = sycl::malloc_device<double>(kPoints, queue);
  double* total = sycl::malloc_shared<double>(1, queue);
  queue.fill(a, 1.0, kPoints);

  stencild_stencil* advance = nullptr;
  const auto step = [&](double* now, double* next, sycl::queue& on) {
    return stencild_bind(advance, "now", STENCILD_F64, now, 2, axes) ||
           stencild_bind(advance, "next", STENCILD_F64, next, 2, axes) ||
           stencild_run(advance, &on);
  };
  bool failed = stencild_load("advance.stencil", "sycl", STENCILD_USUAL_LAYOUT, &advance) ||
                stencild_set(advance, "by", STENCILD_F64, &by) ||
                stencild_bind(advance, "total", STENCILD_F64, total, 0, nullptr);
  for (int round = 0; round < 10 && !failed; ++round) {
    queue.parallel_for(kPoints, [=](sycl::id<1> i) { a[i] += 100; });
    failed = step(a, b, queue) || step(b, a, queue);
  }
  queue.wait();
  if (failed) {
    std::fprintf(stderr, "%s\n", stencild_error());
    return 1;
  }
  std::printf("%.17g\n", *total);

  // More queues than keep their workspaces, each for one call.
  for (int round = 0; round < 20 && !failed; ++round) {
    sycl::queue brief{sycl::property::queue::in_order()};
    failed = step(a, b, brief) || step(b, a, brief);
    brief.wait();
  }
  std::printf("%.17g\n", *total);

  // A queue that is held up holds up no other.
  sycl::queue other{sycl::property::queue::in_order()};
  failed = failed || step(a, b, queue);
  queue.wait();
  std::promise<void> release;
  queue.submit([&](sycl::handler& handler) {
    handler.host_task([released = release.get_future().share()] { released.wait(); });
  });
  failed = failed || step(b, a, queue) || step(b, a, other);
  other.wait();
  release.set_value();
  queue.wait();
  std::puts(failed ? stencild_error() : "independent");

  sycl::queue out_of_order;
  std::puts(step(a, b, out_of_order) ? stencild_error() : "accepted");
  stencild_free(advance);
}
