// stencilctl: compiles and runs .stencil files, and looks after the daemon.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "base/file.h"
#include "client/cli/commands.h"

namespace stencild::cli {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kRunNotes = R"(
An output without --in starts as zeros. Without --shape, it takes the range that all the inputs
have along each of its dimensions.

Example, for an input with a halo of one point:
  stencilctl run laplacian.stencil --in u=u.npy --start u=-1,-1,0 \
      --out lap=lap.npy --shape lap=64,64,80)";

void AddFile(CLI::App& command, Flags& flags) {
  command.add_option("FILE", flags.file, "A .stencil file")->type_name("")->required();
}

void AddCompileFlags(CLI::App& command, Flags& flags) {
  AddFile(command, flags);
  CompileOptions& options = flags.compile;
  command.add_option("--backend", options.backend, "One that 'stencilctl backends' lists")
      ->type_name("NAME")
      ->capture_default_str();
  command.add_option("--target", options.target, "By default, the one that suits this machine")
      ->type_name("TARGET");
  command.add_flag("--check", options.check_reads,
                   "Report values that come from a missing neighbour or outside an array");
  command.add_flag_callback(
      "--no-fma", [&options] { options.fused_multiply_add = false; },
      "Round every product before it is added");
}

void AddArtifactFlags(CLI::App& command, Flags& flags) {
  const auto set_layout = [&flags](const std::string& name) {
    flags.compile.contiguous = name == "vertical" ? Contiguous::kVertical : Contiguous::kHorizontal;
  };
  command
      .add_option_function<std::string>("--contiguous", set_layout,
                                        "Which way the arrays will be contiguous in memory")
      ->check(CLI::IsMember({"vertical", "horizontal"}))
      ->type_name("WAY")
      ->default_str("vertical");
  command.add_option("-o,--output", flags.artifact_file, "Save the artifact")->type_name("FILE");
}

void AddArgumentFlags(CLI::App& command, ArgumentFlags& flags) {
  const auto add = [&](const char* name, std::vector<std::string>& uses, const char* form,
                       const char* description) {
    command.add_option(name, uses, description)
        ->type_name(form)
        ->allow_extra_args(false)
        ->group("Arguments, each of which may be repeated");
  };
  add("--set", flags.set, "NAME=VALUE", "A scalar");
  add("--in", flags.in, "NAME=FILE", "A field or neighbour table, from a .npy file");
  add("--out", flags.out, "NAME=FILE", "Save a field that the program writes as a .npy file");
  add("--axes", flags.axes, "NAME=J,I,K", "The dimension of each axis, if not as declared");
  add("--start", flags.start, "NAME=-1,-1,0", "The first index along each axis, if not zero");
  add("--shape", flags.shape, "NAME=8,8,80", "The size of an output along each axis");
  command.footer(kRunNotes);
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
  AddArtifactFlags(compile, flags);
  CLI::App& run = add(app, "run", Run, "Compile a program and run it on .npy files");
  AddCompileFlags(run, flags);
  AddArgumentFlags(run, flags.arguments);
  AddFile(add(app, "print", Print, "Check a program, and print its canonical form"), flags);
  add(app, "backends", ListBackends, "List the daemon's backends and their targets");
  add(app, "stats", ShowStatistics, "Show the daemon's counters");
  CLI::App& cache = add(app, "cache", nullptr, "List or clear the daemon's cache");
  add(cache, "list", ListCache, "List the entries");
  add(cache, "clear", ClearCache, "Remove every entry");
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

  // A file that may not grow is then an error, after which the drafts are removed.
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<std::string> output = commands[chosen](flags);
  const absl::Status status = output.ok() ? WriteAll(STDOUT_FILENO, *output) : output.status();
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "stencilctl: " << status.message() << '\n';
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace stencild::cli

int main(int argc, char** argv) { return stencild::cli::Main(argc, argv); }
