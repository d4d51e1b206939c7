// What a confined process can still do, tried on files and sockets of the test's own.

#include "server/jobs/worker/confinement.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <future>

#include "base/os/file.h"
#include "base/os/linux_abi.h"
#include "tests/scoped_variable.h"
#include "tests/server/jobs/test_client.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::server {
namespace {

bool CanOpen(const std::string& path, int flags) {
  return FileDescriptor(open(path.c_str(), flags, 0600)).valid();
}

// Confinement binds one thread and what that starts, so the rest of the test stays free.
void OnAThread(const std::function<void()>& body) { std::async(std::launch::async, body).get(); }

TEST(Confinement, HidesTheCacheEvenInsideAFolderOfLibraries) {
  const TemporaryFolder folder;
  const TemporaryFolder elsewhere;
  std::filesystem::create_directories(folder / "var/cache");
  std::filesystem::create_directory_symlink(folder / "var/cache", folder / "link");
  const std::string database = folder.Write("var/cache/cache.db", "");
  const std::string library = folder.Write("var/libfound.so", "");
  const std::string other = elsewhere.Write("notes", "");
  const ScopedVariable search_path("LD_LIBRARY_PATH", folder.path());
  OnAThread([&] {
    const absl::Status status = ConfineFiles({folder / "link/"});
    if (absl::IsUnimplemented(status)) GTEST_SKIP() << status;
    ASSERT_OK(status);
    EXPECT_FALSE(CanOpen(database, O_RDONLY));
    EXPECT_FALSE(CanOpen(database, O_WRONLY));
    EXPECT_FALSE(CanOpen(folder / "link/cache.db", O_RDONLY));
    EXPECT_FALSE(CanOpen(folder / "var/cache/new", O_WRONLY | O_CREAT));
    EXPECT_NE(unlink(database.c_str()), 0);
    EXPECT_FALSE(CanOpen(other, O_RDONLY));
    EXPECT_FALSE(CanOpen(library, O_WRONLY));

    // What the runtime and the CUDA driver need.
    EXPECT_TRUE(CanOpen(library, O_RDONLY));
    EXPECT_TRUE(CanOpen("/proc/cpuinfo", O_RDONLY));
    EXPECT_TRUE(CanOpen("/proc/self/task/" + std::to_string(syscall(SYS_gettid)) + "/comm",
                        O_WRONLY | O_CREAT | O_TRUNC));
    const FileDescriptor image = Unwrap(MemoryFile("code"));
    EXPECT_EQ(Unwrap(ReadFile(image.path())), "code");
  });
}

TEST(Confinement, AllowsAUnixSocketToBeBoundButNoneToBeConnectedAndNoOtherKind) {
  const TemporaryFolder folder;
  const std::string file = folder.Write("file", "contents");
  sockaddr_un name{.sun_family = AF_UNIX};
  (folder / "socket").copy(name.sun_path, sizeof(name.sun_path) - 1);
  const auto* address = reinterpret_cast<const sockaddr*>(&name);
  const FileDescriptor listening(socket(AF_UNIX, SOCK_STREAM, 0));
  ASSERT_EQ(bind(listening.get(), address, sizeof(name)), 0);
  ASSERT_EQ(listen(listening.get(), 2), 0);
  const auto can_connect = [&] {
    return connect(FileDescriptor(socket(AF_UNIX, SOCK_STREAM, 0)).get(), address, sizeof(name)) ==
           0;
  };
  ASSERT_TRUE(can_connect());
  OnAThread([&] {
    const absl::Status status = ConfineSystemCalls();
    if (absl::IsUnimplemented(status)) GTEST_SKIP() << status;
    ASSERT_OK(status);
    EXPECT_FALSE(can_connect());
    for (const int family : {AF_INET, AF_INET6})
      EXPECT_FALSE(FileDescriptor(socket(family, SOCK_DGRAM, 0)).valid());
    EXPECT_NE(truncate(file.c_str(), 0), 0);
    EXPECT_NE(chmod(file.c_str(), 0), 0);
    // No process has this id, so without the filter the error would be ESRCH.
    EXPECT_NE(kill(INT32_MAX, 0), 0);
    EXPECT_EQ(errno, EPERM);
    EXPECT_EQ(kill(getpid(), 0), 0);

    // An address of just the family has the kernel choose a name that is no file's.
    const FileDescriptor drivers(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    EXPECT_EQ(bind(drivers.get(), address, sizeof(name.sun_family)), 0);
  });
}

TEST(Confinement, CanBeTurnedOffWhichIsLogged) {
  const TemporaryFolder folder;
  const Daemon daemon(folder, {"--confine-workers", "no"});
  const TestClient user(daemon);
  EXPECT_THAT(user.Run(Counting(user.Column({0}), 1)), Succeeded());
  EXPECT_THAT(daemon.ErrorSoFar(), ::testing::HasSubstr("this job worker is not confined"));
}

TEST(Confinement, IsReportedAsMissingOnASystemWithoutLandlockWhereJobsStillRun) {
  OnAThread([] {
    // The daemon inherits this filter.
    const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                   seccomp_release);
    ASSERT_EQ(seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(ENOSYS),
                               linux_abi::kLandlockCreateRuleset, 0),
              0);
    if (seccomp_load(filter.get()) != 0) GTEST_SKIP() << "this system has no seccomp";
    const TemporaryFolder folder;
    const Daemon daemon(folder);
    const TestClient user(daemon);
    EXPECT_THAT(user.Run(Counting(user.Column({0}), 1)), Succeeded());
    EXPECT_THAT(daemon.ErrorSoFar(), ::testing::HasSubstr("this system has no Landlock"));
  });
}

}  // namespace
}  // namespace stencild::server
