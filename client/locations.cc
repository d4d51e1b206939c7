#include "client/locations.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/os/environment.h"
#include "base/status.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> Resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::absolute(path, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot use " + path.string());
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

// Anyone can make a folder in /tmp, and whoever controls this one decides what code we run.
absl::StatusOr<fs::path> MakePrivate(const fs::path& folder) {
  struct stat status{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      lstat(folder.c_str(), &status) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create " + folder.string());
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return absl::PermissionDeniedError(
        folder.string() + " must be a folder that you own and nobody else can enter (mode 700)");
  }
  return Resolve(folder);
}

fs::path OwnFolderIn(const fs::path& parent) {
  return parent / absl::StrCat("stencild-", geteuid());
}

bool IsProgram(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::vector<fs::path> ProgramFolders() {
  std::vector<fs::path> folders;
  // A shared library of ours is libstencild.so in PREFIX/lib, or the Python extension in PREFIX.
  static constexpr char kInThisLibrary = 0;
  if (Dl_info found{}; dladdr(&kInThisLibrary, &found) != 0) {
    const fs::path library = found.dli_fname;
    const fs::path folder = library.parent_path();
    if (library.filename().string().starts_with("_native.")) folders.push_back(folder / "bin");
    folders.push_back(folder);
    if (folder.filename().string().starts_with("lib")) folders.push_back(folder / "../bin");
  }
  std::error_code ignored;
  folders.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path());
  const std::vector<std::string> path = absl::StrSplit(EnvironmentVariable("PATH"), ':');
  folders.insert(folders.end(), path.begin(), path.end());
  std::erase(folders, fs::path());
  return folders;
}

}  // namespace

absl::StatusOr<bool> IsStrict() {
  const std::string value = EnvironmentVariable("STENCILD_STRICT");
  bool strict = false;
  if (value.empty() || absl::SimpleAtob(value, &strict)) return strict;
  return Invalid("STENCILD_STRICT must be yes, no, 1 or 0, not '", value, "'");
}

Credentials OwnCredentials() {
  return {.token_file = EnvironmentVariable("STENCILD_TOKEN_FILE"),
          .ca_file = EnvironmentVariable("STENCILD_CA_FILE"),
          .cert_file = EnvironmentVariable("STENCILD_CERT_FILE"),
          .key_file = EnvironmentVariable("STENCILD_KEY_FILE")};
}

absl::StatusOr<fs::path> UserCacheFolder(absl::FunctionRef<bool(const fs::path&)> is_local) {
  if (const fs::path chosen = EnvironmentVariable("STENCILD_CACHE_DIR"); !chosen.empty()) {
    return Resolve(chosen);
  }
  fs::path caches = EnvironmentVariable("XDG_CACHE_HOME");
  if (const fs::path home = EnvironmentVariable("HOME");
      !caches.is_absolute() && access(home.c_str(), W_OK) == 0) {
    caches = home / ".cache";
  }
  if (caches.is_absolute() && is_local(caches / "stencild")) return Resolve(caches / "stencild");
  // A node without a disk may have even /var/tmp on the network.
  for (const char* parent : {"/var/tmp", "/tmp", "/dev/shm"}) {
    if (is_local(parent)) return MakePrivate(OwnFolderIn(parent));
  }
  return MakePrivate(OwnFolderIn("/var/tmp"));
}

absl::StatusOr<fs::path> UserSocketFolder() {
  // $XDG_RUNTIME_DIR and $TMPDIR differ between a login and a batch job, which would then start
  // two daemons for one cache.
  const fs::path chosen = EnvironmentVariable("STENCILD_SOCKET_DIR");
  return MakePrivate(chosen.empty() ? OwnFolderIn("/tmp") : chosen);
}

std::optional<fs::path> SocketFolderInCache(const fs::path& cache) {
  if (!EnvironmentVariable("STENCILD_SOCKET_DIR").empty() || !IsOnLocalMount(cache)) {
    return std::nullopt;
  }
  std::error_code ignored;
  fs::create_directories(cache.parent_path(), ignored);
  mkdir(cache.c_str(), S_IRWXU);
  struct stat status{};
  if (stat(cache.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  const absl::StatusOr<fs::path> folder = MakePrivate(cache / "daemon");
  if (!folder.ok() || access(folder->c_str(), W_OK) != 0) return std::nullopt;
  return *folder;
}

absl::StatusOr<fs::path> DaemonProgram() {
  if (const fs::path chosen = EnvironmentVariable("STENCILD_DAEMON"); !chosen.empty()) {
    if (IsProgram(chosen)) return Resolve(chosen);
    return absl::NotFoundError("STENCILD_DAEMON is " + chosen.string() + ", which is no program");
  }
  for (const fs::path& folder : ProgramFolders()) {
    if (IsProgram(folder / "stencild")) return Resolve(folder / "stencild");
  }
  return absl::NotFoundError(
      "cannot find stencild beside this program or in PATH: set STENCILD_DAEMON to its path, or "
      "STENCILD_ADDRESS to a daemon that is running");
}

}  // namespace stencild
