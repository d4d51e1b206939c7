#include "server/metrics.h"

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "server/rpc/reports.h"

namespace stencild::server {
namespace {

// The metrics for one scrape. The daemon keeps its own counters, so each scrape copies them into a
// new registry.
class Scrape {
 public:
  void Counter(const std::string& name, const std::string& help, int64_t value) {
    prometheus::BuildCounter()
        .Name("stencild_" + name + "_total")
        .Help(help)
        .Register(registry_)
        .Add({})
        .Increment(static_cast<double>(value));
  }

  void Gauge(const std::string& name, const std::string& help, int64_t value,
             const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge()
        .Name("stencild_" + name)
        .Help(help)
        .Register(registry_)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  std::vector<prometheus::MetricFamily> Collect() const { return registry_.Collect(); }

 private:
  prometheus::Registry registry_;
};

class StateCollector final : public prometheus::Collectable {
 public:
  explicit StateCollector(const DaemonState& state) : state_(state) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Scrape page;
    const v1::Statistics now = CollectStatistics(state_);
    page.Gauge("info", "The version", 1, {{"version", STENCILD_VERSION}});
    page.Gauge("draining", "Whether new work is refused", state_.gate.closed() ? 1 : 0);
    page.Counter("cache_hits", "Requests that were in this daemon's cache", now.hits());
    page.Counter("cache_misses", "Requests that were not", now.misses());
    page.Counter("cache_faults", "Failures of the disk, and damage", now.cache_faults());
    page.Gauge("cache_entries", "Entries in the cache", now.cache_entries());
    page.Gauge("cache_bytes", "The size of the cache", now.cache_bytes());
    page.Gauge("cache_capacity_bytes", "Its limit", now.cache_capacity_bytes());
    page.Counter("compilations", "Programs given to a worker", now.compilations());
    page.Counter("compilation_failures", "Those that failed", now.failed_compilations());
    page.Gauge("queue_depth", "Compilations that wait for a worker", now.queued());
    page.Gauge("compilations_running", "Those that have one", now.running());
    page.Counter("queue_rejections", "Requests that found the queue full", now.rejections());
    page.Counter("upstream_fetches", "Artifacts from an upstream", now.upstream_fetches());
    page.Counter("upstream_failures", "Those that no upstream gave", now.upstream_failures());
    page.Counter("refusals", "Calls without the credentials or the role", now.refusals());

    const v1::ListDevicesResponse list = state_.jobs.Devices();
    for (const v1::Device& device : list.devices()) {
      const prometheus::Labels labels = {{"device", device.id()}, {"target", device.target()}};
      page.Gauge("device_capacity_bytes", "Room for buffers", device.capacity_bytes(), labels);
      page.Gauge("device_used_bytes", "What buffers take of it", device.used_bytes(), labels);
      page.Gauge("device_queued_jobs", "Jobs that wait", device.queued_jobs(), labels);
      page.Gauge("device_running_jobs", "Jobs that run", device.running_jobs(), labels);
    }
    return page.Collect();
  }

 private:
  const DaemonState state_;
};

class Implementation final : public Metrics {
 public:
  void ObserveCompilation(absl::Duration duration) override {
    compile_seconds_.Observe(absl::ToDoubleSeconds(duration));
  }

  absl::StatusOr<std::shared_ptr<void>> Expose(Address& address,
                                               const DaemonState& state) override {
    struct Server {
      std::shared_ptr<StateCollector> collector;
      // Declared last, so that its threads end before `collector` is destroyed.
      std::unique_ptr<prometheus::Exposer> exposer;
    };
    auto server = std::make_shared<Server>(Server{std::make_shared<StateCollector>(state)});
    try {
      server->exposer = std::make_unique<prometheus::Exposer>(address.ToUri());
    } catch (const std::exception&) {
      return absl::UnavailableError("the port is taken or not allowed");
    }
    server->exposer->RegisterCollectable(registry_);
    server->exposer->RegisterCollectable(server->collector);
    address.port = server->exposer->GetListeningPorts().at(0);
    return server;
  }

 private:
  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  prometheus::Histogram& compile_seconds_ =
      prometheus::BuildHistogram()
          .Name("stencild_compile_seconds")
          .Help("The time of each compilation that succeeded")
          .Register(*registry_)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5,
                                                           10, 30, 100});
};

}  // namespace

std::shared_ptr<Metrics> Metrics::New() { return std::make_shared<Implementation>(); }

}  // namespace stencild::server
