// The entry point of stencilctl, which compiles and runs .stencil files and manages the daemon.
// This file defines the command line, and commands.h declares the subcommands.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "base/os/file.h"
#include "base/size_flag.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands.h"
#include "client/cli/interruption.h"

namespace stencild::cli {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kArgumentsSection = "Arguments, each of which may be repeated";
constexpr const char* kNetCdfSection = "NetCDF";

constexpr const char* kRunNotes = R"(
An output without --in starts as zeros. Without --shape, it takes the range that all the inputs
have along each of its dimensions.

Example, for an input with a halo of one point:
  stencilctl run laplacian.stencil --in u=u.npy --start u=-1,-1,0 \
      --out lap=lap.npy --shape lap=64,64,80

Example, for a thousand steps on the daemon's GPU:
  stencilctl run diffusion.stencil --remote --steps 1000 --swap h=h_next --series mass \
      --set rate=0.1 --in C2E2C=grid.nc --in h=start.nc --out h=end.nc)";

constexpr const char* kTuneNotes = R"(
Give the arguments of a typical run. No file changes. Later runs of about that size, on the same model
of device, use the winner. Recording it needs the role admin.

Example:
  stencilctl tune solver.stencil --remote --in a=a.npy --in b=b.npy --seconds 120)";

constexpr const char* kExplainNotes = R"(
The stages include input, lower, and llvm and assembly for a CPU, cuda and ptx for CUDA, or sycl.
For a name that is unknown, the error lists them all.

Examples:
  stencilctl explain solver.stencil --size Cell=20480,K=80
  stencilctl explain solver.stencil --dot | dot -Tsvg > solver.svg
  stencilctl explain solver.stencil --backend cuda --target sm_90 --after ptx)";

const CLI::Validator kCount(
    [](std::string& text) {
      text = Decimal(text);
      int64_t count = 0;
      return absl::SimpleAtoi(text, &count) && count > 0
                 ? ""
                 : text + " is not a whole number above zero";
    },
    "");

void AddFile(CLI::App& command, Flags& flags) {
  command.add_option("FILE", flags.file, "A .stencil file")->type_name("")->required();
  const auto set_real = [&flags](const std::string& name) {
    flags.real = name == "f32" ? ScalarType::kF32 : ScalarType::kF64;
  };
  command.add_option_function<std::string>("--real", set_real, "The type that the file calls real")
      ->check(CLI::IsMember({"f32", "f64"}))
      ->type_name("TYPE")
      ->default_str("f64");
}

void AddCompileFlags(CLI::App& command, Flags& flags) {
  AddFile(command, flags);
  CompileOptions& options = flags.compile;
  command.add_option("--backend", options.backend, "One that 'stencilctl backends' lists")
      ->type_name("NAME")
      ->default_str(CompileOptions().backend);
  command.add_option("--target", options.target, "By default, the one that suits this machine")
      ->type_name("TARGET");
  command.add_flag("--check", options.check_reads,
                   "Report values that come from a missing neighbour or outside an array");
  command.add_flag("--check-finite", options.check_finite,
                   "Report the first operation that makes a NaN or an infinity");
  command.add_flag_callback(
      "--no-fma", [&options] { options.fused_multiply_add = false; },
      "Round every product before it is added");
  command
      .add_option("--work-group", options.work_group,
                  "From the fastest extent, in points for CUDA and in work items for SYCL")
      ->type_name("X[,Y[,Z]]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(kCount);
  command
      .add_option("--simd-width", options.simd_width,
                  "On a GPU, the points that a thread takes along that extent; it must divide X")
      ->type_name("N")
      ->transform(kCount);
  command.add_flag("--simd-attribute", options.simd_attribute,
                   "With SYCL, leave that width to an FPGA's toolchain");
}

void AddTuningFlag(CLI::App& command, Flags& flags) {
  command
      .add_option("--tuning", flags.compile.tuning,
                  "A schedule that 'stencilctl tune' has printed, or 'default'")
      ->type_name("TEXT");
}

void AddLayoutFlag(CLI::App& command, Flags& flags) {
  const auto set_layout = [&flags](const std::string& name) {
    flags.compile.contiguous = name == "vertical" ? Contiguous::kVertical : Contiguous::kHorizontal;
  };
  command
      .add_option_function<std::string>("--contiguous", set_layout,
                                        "Which way the arrays will be contiguous in memory. By "
                                        "default, vertical for a CPU and horizontal for a GPU")
      ->check(CLI::IsMember({"vertical", "horizontal"}))
      ->type_name("WAY");
}

void AddExplainFlags(CLI::App& command, Flags& flags) {
  CLI::Option* size =
      command.add_option("--size", flags.sizes, "The sizes of the dimensions, for totals of bytes")
          ->type_name("Cell=N,K=N")
          ->delimiter(',')
          ->allow_extra_args(false);
  CLI::Option* dot =
      command.add_flag("--dot", flags.dot, "Print the flow of data instead, for Graphviz")
          ->excludes(size);
  command
      .add_option_function<std::string>(
          "--after", [&flags](const std::string& stage) { flags.stage = stage; },
          "Print the IR or the code after this stage instead")
      ->type_name("STAGE")
      ->excludes(size, dot);
  command.footer(kExplainNotes);
}

// Returns a function that adds a repeatable flag to `command`, under the heading `section` of the
// help. Each occurrence of the flag appends its value to `uses`.
auto RepeatableFlags(CLI::App& command, const char* section) {
  return [&command, section](const char* name, std::vector<std::string>& uses, const char* form,
                             const char* description) {
    command.add_option(name, uses, description)
        ->type_name(form)
        ->allow_extra_args(false)
        ->group(section);
  };
}

void AddArgumentFlags(CLI::App& command, ArgumentFlags& flags) {
  const auto add = RepeatableFlags(command, kArgumentsSection);
  add("--set", flags.set, "NAME=VALUE",
      "A scalar, or the first value of a field without dimensions");
  add("--in", flags.in, "NAME=FILE",
      "A field or table, from FILE.npy, FILE.nc or FILE.nc:VARIABLE");
  add("--axes", flags.axes, "NAME=J,I,K", "The dimension of each axis, if not as declared");
  add("--start", flags.start, "NAME=-1,-1,0", "The first index along each axis, if not zero");
  add("--shape", flags.shape, "NAME=8,8,80", "The size of an output along each axis");

  const auto add_netcdf = RepeatableFlags(command, kNetCdfSection);
  add_netcdf("--dim", flags.dim, "K=height", "What the files call a dimension");
  add_netcdf("--select", flags.select, "time=3",
             "Read one entry of a dimension of the files. The first is 0, and the last is -1");
  add_netcdf("--start-index", flags.start_index, "NAME=1",
             "Whether a table counts from 0 or 1, if its file does not say");
}

void AddOutputFlags(CLI::App& command, ArgumentFlags& flags) {
  RepeatableFlags(command, kArgumentsSection)(
      "--out", flags.out, "NAME=FILE",
      "Save a field that the program writes, in a file like those of --in");
  command
      .add_flag("--overwrite", flags.overwrite,
                "Drop what an output's file holds, and do not add to it")
      ->group(kNetCdfSection);
  command.footer(kRunNotes);
}

void AddStepFlags(CLI::App& command, ArgumentFlags& flags) {
  const char* section = "Steps";
  const auto add = RepeatableFlags(command, section);
  const auto add_count = [&](const char* name, int64_t& count, const char* description) {
    return command.add_option(name, count, description)
        ->type_name("N")
        ->transform(kCount)
        ->capture_default_str()
        ->group(section);
  };
  add_count("--steps", flags.steps, "How often to run the program, at most");
  add("--swap", flags.swap, "NAME=NAME", "Exchange two fields after every step, the last included");
  add("--series", flags.series, "NAME[=FILE]", "Record a field without dimensions, such as a sum");
  add_count("--series-every", flags.series_every, "The steps between two values")
      ->needs("--series");
  add("--snapshots", flags.snapshots, "NAME=FILE", "Record any other field");
  add_count("--snapshots-every", flags.snapshots_every, "The steps between two snapshots")
      ->needs("--snapshots");
  command
      .add_option("--time", flags.time,
                  "Label snapshots with the time in seconds, from a field without dimensions that "
                  "holds it, or a scalar that is the length of a step")
      ->type_name("NAME")
      ->group(section)
      ->needs("--snapshots");
  add("--step-number", flags.step_number, "NAME[=FIRST]", "A scalar that counts the steps, from 0");
  command.add_option("--until", flags.until, "End early once this bool without dimensions is true")
      ->type_name("NAME")
      ->group(section);
  command
      .add_flag("--stop-if-not-finite", flags.stop_if_not_finite,
                "Save the results and fail once a series has a NaN or an infinity")
      ->group(section)
      ->needs("--series");
}

void AddRemoteFlags(CLI::App& command, Flags& flags) {
  const char* section = "Jobs";
  RemoteOptions& options = flags.remote_options;
  CLI::Option* remote = command.add_flag(
      "--remote", flags.remote, "Run in the daemon, on a GPU if it has one. Ctrl-C cancels");
  remote->group(section)->excludes("--target");
  const auto set_timeout = [&options](int64_t seconds) {
    options.timeout = absl::Seconds(seconds);
  };
  for (CLI::Option* option : {
           command.add_option("--device", options.device_id, "One that 'stencilctl devices' lists")
               ->type_name("ID"),
           command.add_option("--label", options.label, "The job's name in listings")
               ->type_name("TEXT"),
           command
               .add_option_function<int64_t>("--timeout", set_timeout,
                                             "Fail the job if it has not ended by then")
               ->type_name("SECONDS")
               ->transform(kCount),
       }) {
    option->group(section)->needs(remote);
  }
}

void AddTuneFlags(CLI::App& command, Flags& flags) {
  command.add_option("--seconds", flags.seconds, "How long to search at most")
      ->type_name("N")
      ->transform(kCount)
      ->capture_default_str();
  CLI::Option* remote =
      command.add_flag("--remote", flags.remote, "Measure in the daemon, on a GPU if it has one");
  remote->excludes("--target");
  command
      .add_option("--device", flags.remote_options.device_id, "One that 'stencilctl devices' lists")
      ->type_name("ID")
      ->needs(remote);
  command.footer(kTuneNotes);
}

CLI::Option* AddIds(CLI::App& command, Flags& flags) {
  return command.add_option("ID", flags.ids, "As 'list' shows it")->type_name("")->required();
}

// Adds the flags for connecting to the daemon. Each flag sets the environment variable that all
// clients read for the same purpose.
void AddConnectionFlags(CLI::App& command) {
  const char* section = "Connection";
  const auto add_file = [&](const char* name, const char* variable,
                            const std::string& description) {
    command
        .add_option_function<std::string>(
            name, [variable](const std::string& path) { setenv(variable, path.c_str(), 1); },
            description + ". By default $" + variable)
        ->type_name("FILE")
        ->group(section);
  };
  add_file("--token-file", "STENCILD_TOKEN_FILE", "Your token");
  add_file("--ca-file", "STENCILD_CA_FILE", "Who vouches for the daemon");
  add_file("--cert-file", "STENCILD_CERT_FILE", "Your certificate");
  add_file("--key-file", "STENCILD_KEY_FILE", "Its key");
  command
      .add_flag_callback(
          "--strict", [] { setenv("STENCILD_STRICT", "yes", 1); },
          "Fail rather than compile. By default $STENCILD_STRICT")
      ->group(section);
}

void AddTrimFlags(CLI::App& command, Flags& flags) {
  const auto is_days = [](const std::string& text) {
    double days = 0;
    return absl::SimpleAtod(text, &days) && days >= 0 ? "" : text + " is not a number of days";
  };
  command
      .add_option("--unused-days", flags.unused_days, "Remove what has not been used for so long")
      ->type_name("DAYS")
      ->check(is_days);
  command
      .add_option("--max-size", flags.max_bytes,
                  "Then remove what was used longest ago, down to this")
      ->type_name("SIZE")
      ->transform(SizeInBytes);
}

void AddCacheCompileFlags(CLI::App& command, Flags& flags) {
  command
      .add_option("--target", flags.targets,
                  "One that 'stencilctl backends' lists. It may be repeated")
      ->type_name("[BACKEND:]TARGET")
      ->delimiter(',')
      ->required();
  AddLayoutFlag(command, flags);
  command.add_option("--from", flags.file, "Take the programs from an export file, not the cache")
      ->type_name("FILE");
}

// Runs `command`, and returns its output with control characters made safe for a terminal.
absl::StatusOr<std::string> Perform(Command* command, const Flags& flags) try {
  ASSIGN_OR_RETURN(std::string output, command(flags));
  // JSON and a printed program are left unchanged. JSON has its own escapes, and a program's text
  // must parse as the same program again.
  return flags.json || command == Print ? output : PrintableLines(output);
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("there is not enough memory");
}

int Main(int argc, char** argv) {
  Flags flags;
  CLI::App app("Compiles and runs stencil programs, and looks after the daemon.", "stencilctl");
  app.set_version_flag("--version", "stencilctl " STENCILD_VERSION);
  const auto add_shared_flags = [&](CLI::App& level) {
    level
        .add_option("--address", flags.address,
                    "unix:PATH or HOST:PORT. By default $STENCILD_ADDRESS, or else your own daemon")
        ->type_name("ADDRESS");
    level.add_flag("--json", flags.json, "Print the result as JSON");
    AddConnectionFlags(level);
    level.require_subcommand(0, 1);
  };
  add_shared_flags(app);
  std::map<const CLI::App*, Command*> commands;
  const auto add = [&](CLI::App& parent, const char* name, Command* command,
                       const char* description) -> CLI::App& {
    CLI::App& added = *parent.add_subcommand(name, description);
    add_shared_flags(added);
    commands[&added] = command;
    return added;
  };

  CLI::App& compile = add(app, "compile", Compile, "Compile a program, or find it in the cache");
  AddCompileFlags(compile, flags);
  AddTuningFlag(compile, flags);
  AddLayoutFlag(compile, flags);
  compile.add_option("-o,--output", flags.artifact_file, "Save the artifact")->type_name("FILE");
  CLI::App& explain =
      add(app, "explain", Explain, "Show a program's kernels, temporaries and bytes moved");
  AddCompileFlags(explain, flags);
  AddTuningFlag(explain, flags);
  AddLayoutFlag(explain, flags);
  AddExplainFlags(explain, flags);
  CLI::App& run = add(app, "run", Run, "Run a program on .npy and NetCDF files, here or as a job");
  AddCompileFlags(run, flags);
  AddTuningFlag(run, flags);
  AddArgumentFlags(run, flags.arguments);
  AddOutputFlags(run, flags.arguments);
  AddStepFlags(run, flags.arguments);
  AddRemoteFlags(run, flags);
  CLI::App& tune = add(app, "tune", Tune, "Measure a program's schedules, and record the fastest");
  AddCompileFlags(tune, flags);
  AddArgumentFlags(tune, flags.arguments);
  AddTuneFlags(tune, flags);
  AddFile(add(app, "print", Print, "Check a program, and print its canonical form"), flags);
  CLI::App& jobs = add(app, "jobs", nullptr, "List, watch or cancel your jobs");
  add(jobs, "list", ListJobs, "List them, the newest first")
      .add_flag("--all", flags.all_owners, "Those of all users, for an administrator");
  AddIds(add(jobs, "watch", WatchJob, "Show a job's progress until it ends"), flags)->expected(1);
  AddIds(add(jobs, "cancel", CancelJob, "End a job after a whole step"), flags)->expected(1);
  CLI::App& buffers =
      add(app, "buffers", nullptr, "List, save or delete your buffers in the daemon");
  add(buffers, "list", ListBuffers, "List them, the newest first");
  CLI::App& save = add(buffers, "save", SaveBuffer,
                       "Download one, with its axes as in the array that it was made from");
  AddIds(save, flags)->expected(1)->allow_extra_args(false);
  save.add_option("FILE", flags.file, "A .npy file")->type_name("")->required();
  AddIds(add(buffers, "delete", DeleteBuffers, "Delete buffers"), flags);
  add(app, "devices", ListDevices, "List the devices on which the daemon runs jobs");
  add(app, "backends", ListBackends, "List the daemon's backends and their targets");
  add(app, "stats", ShowStatistics, "Show the daemon's counters");
  CLI::App& cache = add(app, "cache", nullptr, "Look after the daemon's cache");
  add(cache, "list", ListCache, "List the entries");
  add(cache, "clear", ClearCache, "Remove every entry");
  add(cache, "verify", VerifyCache, "Read every entry from disk, and remove what is damaged");
  AddTrimFlags(add(cache, "gc", TrimCache, "Remove old entries"), flags);
  for (CLI::App* command : {&add(cache, "export", ExportCache, "Save every entry in a file"),
                            &add(cache, "import", ImportCache, "Add the entries of such a file")}) {
    command->add_option("FILE", flags.file, "The file")->type_name("")->required();
  }
  AddCacheCompileFlags(
      add(cache, "compile", CompileCache, "Compile every cached program for the given targets"),
      flags);
  add(app, "doctor", Doctor, "Check the connection, the versions, the GPU driver and the cache");
  add(app, "health", CheckHealth, "Fail unless the daemon accepts work. It starts none");
  add(app, "stop", Stop, "Have the daemon finish its work and exit");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  if (commands[chosen] == nullptr) {
    std::cerr << "A subcommand is required.\n" << app.help();
    return kUsageError;
  }

  // With SIGXFSZ ignored, exceeding the file size limit is an ordinary error, after which the
  // unfinished output files are removed.
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<std::string> output = Perform(commands[chosen], flags);
  const absl::Status status = output.ok() ? WriteAll(STDOUT_FILENO, *output) : output.status();
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "stencilctl: " << PrintableLines(status.message()) << '\n';
  ReraiseInterruption();
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace stencild::cli

int main(int argc, char** argv) { return stencild::cli::Main(argc, argv); }
