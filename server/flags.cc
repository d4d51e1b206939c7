#include "server/flags.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "backends/sycl/sycl.h"
#include "base/size_flag.h"
#include "base/status.h"
#include "server/settings.h"

namespace stencild::server {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kNotes = R"(
Each option is also a variable and a line of the configuration file. A flag overrides the variable,
and that the file. In a variable, commas part the values of an option that may be repeated.

  --cache-size 4GiB      STENCILD_CACHE_SIZE=4GiB      cache-size = "4GiB")";

int DefaultWorkers() {
  constexpr int kMost = 16;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return kMost;
  return std::min(CPU_COUNT(&cores), kMost);
}

// Returns three quarters of physical memory. The rest is left for temporaries and other processes.
int64_t DefaultCpuCapacity() { return sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE); }

CLI::Option* AddSeconds(CLI::App& app, const std::string& name, absl::Duration& value,
                        const std::string& description) {
  const auto is_duration = [](const std::string& text) {
    double seconds = 0;
    return absl::SimpleAtod(text, &seconds) && seconds >= 0 ? ""
                                                            : text + " is not a number of seconds";
  };
  return app
      .add_option_function<double>(
          name, [&value](double seconds) { value = absl::Seconds(seconds); }, description)
      ->check(is_duration)
      ->type_name("SECONDS")
      ->default_str(absl::StrCat(absl::ToDoubleSeconds(value)));
}

CLI::Option* AddSize(CLI::App& app, const std::string& name, int64_t& bytes,
                     const std::string& description) {
  return app.add_option(name, bytes, description)
      ->transform(SizeInBytes)
      ->type_name("SIZE")
      ->default_str(bytes % (1 << 30) == 0 ? absl::StrCat(bytes >> 30, "GiB")
                                           : absl::StrCat(bytes >> 20, "MiB"));
}

void AddFile(CLI::App& app, const std::string& name, std::string& path,
             const std::string& description) {
  app.add_option(name, path, description)->type_name("FILE");
}

CLI::Option* AddAddresses(CLI::App& app, const std::string& name,
                          std::vector<std::string>& addresses, const std::string& description) {
  return app.add_option(name, addresses, description + ". It may be repeated")
      ->type_name("ADDRESS");
}

void AddFlags(CLI::App& app, DaemonOptions& options) {
  AddAddresses(app, "--listen", options.listen, "unix:PATH or HOST:PORT")->required();
  app.add_option("--cache-dir", options.cache.folder, "The cache's folder, on a local disk")
      ->type_name("DIR")
      ->required();
  AddSize(app, "--cache-size", options.cache.capacity,
          "Beyond this, what was used longest ago is evicted");
  app.add_option("--workers", options.queue.workers, "How many compilations run at once")
      ->transform(Decimal)
      ->check(CLI::Range(1, 1024).description(""))
      ->capture_default_str();
  app.add_option("--queue-size", options.queue.max_queued, "How many may wait for a worker")
      ->transform(Decimal)
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str();
  AddSeconds(app, "--time-limit", options.queue.worker.time_limit,
             "For one compilation; 0 for none");
  AddSize(app, "--memory-limit", options.queue.worker.memory_limit, "For one compiler; 0 for none");
  app.add_option("--sycl-compiler", options.sycl_compiler, "Such as icpx, for the backend 'sycl'")
      ->type_name("PROGRAM");
  app.add_option("--sycl-flags", options.sycl_flags, "For that compiler, parted by spaces")
      ->type_name("FLAGS")
      ->capture_default_str();
  AddSeconds(app, "--idle-exit", options.idle_exit, "Exit after so long without work; 0 for never");
  AddSeconds(app, "--client-timeout", options.client_timeout,
             "End the calls of a client that is silent for so long; 0 for never");
  AddSeconds(app, "--drain-limit", options.drain_limit,
             "How long accepted work may hold up an exit");
  app.add_flag("--detach", options.detach, "Return once the daemon listens, and leave it running");
  app.add_option("--log-format", options.log_format, "Of the log on standard error")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("text|json")
      ->capture_default_str();
  app.add_option("--metrics-listen", options.metrics_listen, "Serve Prometheus' /metrics here")
      ->type_name("HOST:PORT");
  app.add_flag("--public-metrics", options.public_metrics, "Allow that beyond loopback");
}

void AddJobFlags(CLI::App& app, JobOptions& options) {
  InventoryOptions& inventory = options.inventory;
  AddSize(app, "--buffer-quota", inventory.quota, "For the buffers of one owner; 0 for none");
  AddSeconds(app, "--buffer-expiry", inventory.expiry,
             "Delete a buffer after so long unused; 0 for never");
  AddSize(app, "--cpu-memory", options.cpu_capacity, "For all buffers on the CPU");
  app.add_option("--job-workers", inventory.max_workers,
                 "How many pairs of an owner and a device may hold buffers")
      ->transform(Decimal)
      ->check(CLI::Range(1, 1024).description(""))
      ->capture_default_str();
  app.add_option("--job-queue-size", options.queue_size, "How many jobs may wait for one device")
      ->transform(Decimal)
      ->check(CLI::Range(1, 10'000).description(""))
      ->capture_default_str();
  AddSeconds(app, "--step-limit", inventory.worker.step_limit, "For one step of a job; 0 for none");
  AddSize(app, "--job-history", options.history_bytes, "For the records of jobs that have ended");
  app.add_option("--confine-workers", inventory.worker.confined,
                 "Whether job workers are kept from files and the network")
      ->type_name("yes|no")
      ->default_str("yes");
}

void AddAccessFlags(CLI::App& app, DaemonOptions& options) {
  AccessOptions& access = options.access;
  AddFile(app, "--access-file", access.access_file, "Tokens, certificates and users, with roles");
  AddFile(app, "--server-cert", access.server_cert, "Serve TLS on every port, with this chain");
  AddFile(app, "--server-key", access.server_key, "Its private key");
  AddFile(app, "--client-ca", access.client_ca, "Accept client certificates of these authorities");
  app.add_flag("--without-tls", access.without_tls, "Allow plain text beyond loopback");
  app.add_flag("--without-authentication", access.without_authentication,
               "Let anybody who reaches a port compile and run jobs");
  app.add_flag("--private", access.is_private, "Serve only the daemon's own user");
  const auto set_mode = [&options](const std::string& text) {
    if (text.size() != 3 || text.find_first_not_of("01234567") != std::string::npos) {
      throw CLI::ValidationError("--socket-mode", text + " is not three octal digits, such as 660");
    }
    options.socket_mode = std::stoi(text, nullptr, 8);
  };
  app.add_option_function<std::string>("--socket-mode", set_mode,
                                       "Of the Unix sockets. By default the umask decides")
      ->type_name("MODE");
}

void AddUpstreamFlags(CLI::App& app, UpstreamOptions& options) {
  AddAddresses(app, "--upstream", options.addresses, "A daemon to ask before compiling");
  AddSeconds(app, "--upstream-timeout", options.timeout,
             "Compile here after waiting so long for them; 0 for no limit");
  AddSeconds(app, "--upstream-rest", options.rest, "Do not ask one that has failed for so long");
  AddFile(app, "--token-file", options.credentials.token_file, "The token to show them");
  AddFile(app, "--ca-file", options.credentials.ca_file, "The authorities that vouch for them");
  AddFile(app, "--cert-file", options.credentials.cert_file, "The certificate to show them");
  AddFile(app, "--key-file", options.credentials.key_file, "Its private key");
}

CLI::Option* AddConfigFlag(CLI::App& app, std::string& path) {
  return app.add_option("--config", path, "Read options from this TOML file")->type_name("FILE");
}

// Returns the settings from the environment and the configuration file that the command line
// `words` does not override.
absl::StatusOr<std::map<std::string, Setting>> SettingsBeside(const std::vector<std::string>& words,
                                                              const KnownOptions& known) {
  std::string path;
  CLI::App first_pass;
  first_pass.allow_extras()->set_help_flag();
  AddConfigFlag(first_pass, path)->envname("STENCILD_CONFIG");
  first_pass.parse(std::vector(words.rbegin(), words.rend()));
  ASSIGN_OR_RETURN(auto settings, ReadSettings(known, path));
  for (const std::string& word : words) {
    if (word.starts_with("--")) settings.erase(word.substr(2, word.find('=') - 2));
  }
  return settings;
}

KnownOptions OptionsOf(const CLI::App& app) {
  KnownOptions known;
  for (const CLI::Option* option : app.get_options()) {
    known[option->get_lnames().front()] = option->get_expected_max() > 1;
  }
  for (const char* name : {"config", "help", "version"}) known.erase(name);
  return known;
}

}  // namespace

std::variant<DaemonOptions, int> ReadOptions(int argc, char** argv) {
  DaemonOptions options;
  options.queue.workers = DefaultWorkers();
  options.sycl_flags = backends::sycl::kDefaultFlags;
  options.jobs.cpu_capacity = DefaultCpuCapacity();
  CLI::App app("Compiles stencil programs, caches the binaries, and runs jobs.", "stencild");
  app.set_version_flag("--version", "stencild " STENCILD_VERSION);
  std::string already_read;
  AddConfigFlag(app, already_read);
  app.footer(kNotes);
  AddFlags(app, options);
  app.option_defaults()->group("Access");
  AddAccessFlags(app, options);
  app.option_defaults()->group("Upstreams");
  AddUpstreamFlags(app, options.upstream);
  app.option_defaults()->group("Jobs");
  AddJobFlags(app, options.jobs);

  std::vector<std::string> words(argv + 1, argv + argc);
  absl::StatusOr<std::map<std::string, Setting>> settings = std::map<std::string, Setting>();
  try {
    settings = SettingsBeside(words, OptionsOf(app));
    if (!settings.ok()) {
      std::cerr << "stencild: " << settings.status().message() << '\n';
      return kUsageError;
    }
    std::vector<std::string> more;
    for (const auto& [name, setting] : *settings) {
      for (const std::string& value : setting.values)
        more.push_back(absl::StrCat("--", name, "=", value));
    }
    words.insert(words.begin(), more.begin(), more.end());
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return EXIT_SUCCESS;
    for (const absl::string_view word : absl::StrSplit(error.what(), absl::ByAnyChar(" :="))) {
      const auto found = settings->find(std::string(absl::StripPrefix(word, "--")));
      if (found != settings->end())
        std::cerr << word << " comes from " << found->second.origin << ".\n";
    }
    return kUsageError;
  }
  return options;
}

}  // namespace stencild::server
