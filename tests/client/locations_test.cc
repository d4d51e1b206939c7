#include "client/locations.h"

#include <linux/magic.h>
#include <unistd.h>

#include "rpc/address.h"
#include "tests/scoped_variable.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;

bool Local(const fs::path&) { return true; }
bool Remote(const fs::path&) { return false; }

TEST(UserCacheFolder, IsTheChosenOneHoweverThatIsSpelled) {
  const TemporaryFolder folder;
  fs::create_directory_symlink(folder.path(), folder / "link");
  for (const char* spelling : {"cache", "cache/", "./cache", "link/cache"}) {
    const ScopedVariable chosen("STENCILD_CACHE_DIR", folder / spelling);
    EXPECT_EQ(Unwrap(UserCacheFolder(Remote)), fs::canonical(folder.path()) / "cache");
  }
}

TEST(UserCacheFolder, IsAtHomeUnlessThatIsOnTheNetwork) {
  const TemporaryFolder folder;
  const ScopedVariable chosen("STENCILD_CACHE_DIR", std::nullopt);
  const ScopedVariable caches("XDG_CACHE_HOME", std::nullopt);
  const ScopedVariable home("HOME", folder.path());
  EXPECT_EQ(Unwrap(UserCacheFolder(Local)), fs::canonical(folder.path()) / ".cache/stencild");
  EXPECT_EQ(Unwrap(UserCacheFolder(Remote)),
            fs::canonical("/var/tmp") / ("stencild-" + std::to_string(geteuid())));
}

TEST(UserCacheFolder, AvoidsAVarTmpThatIsOnTheNetwork) {
  const ScopedVariable chosen("STENCILD_CACHE_DIR", std::nullopt);
  EXPECT_EQ(Unwrap(UserCacheFolder([](const fs::path& path) { return path == "/tmp"; })),
            fs::canonical("/tmp") / ("stencild-" + std::to_string(geteuid())));
}

TEST(FileSystems, AreLocalOnlyIfTheyAreKnownToBe) {
  EXPECT_TRUE(IsLocalFileSystem(EXT4_SUPER_MAGIC));
  EXPECT_TRUE(IsLocalFileSystem(TMPFS_MAGIC));
  EXPECT_FALSE(IsLocalFileSystem(NFS_SUPER_MAGIC));
  EXPECT_FALSE(IsLocalFileSystem(0x12345678));
  EXPECT_TRUE(IsOnLocalMount("/dev/shm/absent/folder"));
  EXPECT_FALSE(IsOnLocalMount("/proc"));
}

TEST(SocketFolderInCache, IsPrivateAndAbsentFromACacheThatOthersMayWrite) {
  const TemporaryFolder folder;
  const ScopedVariable unchosen("STENCILD_SOCKET_DIR", std::nullopt);
  const fs::path cache = fs::canonical(folder.path()) / "new/cache";
  EXPECT_EQ(SocketFolderInCache(cache), cache / "daemon");
  EXPECT_EQ(fs::status(cache / "daemon").permissions(), fs::perms::owner_all);
  fs::permissions(cache, fs::perms::all);
  EXPECT_EQ(SocketFolderInCache(cache), std::nullopt);
}

TEST(UserSocketFolder, MustBePrivate) {
  const TemporaryFolder folder;
  const ScopedVariable chosen("STENCILD_SOCKET_DIR", folder / "sockets");
  EXPECT_EQ(fs::status(Unwrap(UserSocketFolder())).permissions(), fs::perms::owner_all);
  fs::permissions(folder / "sockets", fs::perms::all);
  EXPECT_THAT(UserSocketFolder(), IsError(StatusCode::kPermissionDenied, "nobody else can enter"));
}

TEST(DaemonProgram, IsTheChosenOneOrElseInThePath) {
  const TemporaryFolder folder;
  const ScopedVariable unchosen("STENCILD_DAEMON", std::nullopt);
  const ScopedVariable path("PATH", folder.path());
  EXPECT_THAT(DaemonProgram(), IsError(StatusCode::kNotFound, "set STENCILD_DAEMON"));
  fs::permissions(folder.Write("stencild", ""), fs::perms::owner_all);
  EXPECT_EQ(Unwrap(DaemonProgram()), fs::canonical(folder / "stencild"));
  const ScopedVariable chosen("STENCILD_DAEMON", folder / "absent");
  EXPECT_THAT(DaemonProgram(), IsError(StatusCode::kNotFound, "absent, which is no program"));
}

TEST(Address, KnowsLoopback) {
  for (const char* text : {"127.0.0.1:1", "127.8.9.1:1", "localhost:1", "[::1]:1"}) {
    EXPECT_TRUE(Unwrap(Address::Parse(text)).IsLoopback()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.0.0.1.example:1"}) {
    EXPECT_FALSE(Unwrap(Address::Parse(text)).IsLoopback()) << text;
  }
}

TEST(Address, RefusesWhatIsNeitherForm) {
  for (const char* text :
       {"", "unix:", "/a/socket", ":1", "host:", "host:65536", "http://host:1"}) {
    EXPECT_THAT(Address::Parse(text), IsError(StatusCode::kInvalidArgument, "unix:PATH or HOST"));
  }
  EXPECT_THAT(Address::Parse("unix:/" + std::string(107, 'x')),
              IsError(StatusCode::kInvalidArgument, "longer than the 107 bytes"));
}

}  // namespace
}  // namespace stencild
