#include "cache/cache.h"

#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/sha256.h"
#include "cache/database.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::cache {
namespace {

namespace fs = std::filesystem;
using ::absl::StatusCode;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointee;

constexpr int64_t kMebibyte = 1 << 20;

std::string Key(int number) { return absl::StrCat("key", number); }

std::string Blob(int number, size_t size = 10'000) {
  std::string blob = absl::StrCat("blob", number, ".");
  blob.resize(size, static_cast<char>('a' + (number % 26)));
  return blob;
}

class CacheTest : public ::testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Cache>> TryOpen(int64_t capacity = 64 * kMebibyte) {
    return Cache::Open({folder_.path(), capacity, [this](const absl::Status& fault) {
                          reports_.emplace_back(fault.message());
                        }});
  }
  std::unique_ptr<Cache> Open(int64_t capacity = 64 * kMebibyte) {
    return Unwrap(TryOpen(capacity));
  }
  Database OpenDatabase() { return Unwrap(Database::Open(file_, Access::kReadWrite)); }

  TemporaryFolder folder_;
  std::string file_ = folder_ / "cache.db";
  std::vector<std::string> reports_;
};

TEST_F(CacheTest, FindsWhatWasPutAfterARestart) {
  EXPECT_EQ(Open()->Put("key", Blob(1), "label"), Sha256(Blob(1)));
  const auto cache = Open();
  EXPECT_THAT(cache->Read(Sha256(Blob(1))), Pointee(Blob(1)));
  EXPECT_EQ(cache->Find("key"), Sha256(Blob(1)));
  EXPECT_EQ(cache->Find("another"), std::nullopt);
  EXPECT_EQ(cache->Read(Sha256("another")), nullptr);
  EXPECT_THAT(reports_, IsEmpty());
}

TEST_F(CacheTest, CreatesAFolderOfAnyName) {
  const std::string folder = folder_ / "a b/c?d#e%41";
  Unwrap(Cache::Open({folder}))->Put("key", "", "");
  EXPECT_TRUE(fs::exists(folder + "/cache.db"));
  EXPECT_EQ(Unwrap(Cache::Open({folder}))->Find("key"), Sha256(""));
}

TEST_F(CacheTest, RefusesAFileAsItsFolder) {
  EXPECT_THAT(Cache::Open({folder_.Write("file", "")}),
              IsError(StatusCode::kFailedPrecondition, "cannot create the folder"));
}

TEST_F(CacheTest, KeepsOneCopyOfABlobUntilItsLastKeyGoes) {
  {
    const auto cache = Open();
    for (int i = 0; i < 10; ++i) cache->Put(Key(i), Blob(0, kMebibyte), "");
    EXPECT_LT(cache->Measure().bytes, 2 * kMebibyte);
    for (int i = 0; i < 9; ++i) cache->Put(Key(i), "small", "");
  }
  const auto cache = Open();
  EXPECT_EQ(cache->Find(Key(9)), Sha256(Blob(0, kMebibyte)));
  cache->Put(Key(9), "small", "");
  EXPECT_LT(cache->Measure().bytes, kMebibyte / 8);
}

TEST_F(CacheTest, ListsInPages) {
  const auto cache = Open();
  for (const char* key : {"c", "a", "b"}) cache->Put(key, "four", "label");
  EXPECT_THAT(Unwrap(cache->List("", 2)),
              ElementsAre(Field(&Entry::key, "a"), Field(&Entry::key, "b")));
  EXPECT_THAT(Unwrap(cache->List("b", 2)),
              ElementsAre(::testing::FieldsAre("c", Sha256("four"), 4, "label", ::testing::_)));
}

TEST_F(CacheTest, EvictsWhatWasUsedLongestAgoEvenAcrossARestart) {
  {
    const auto cache = Open(kMebibyte);
    for (int i = 0; i < 3; ++i) cache->Put(Key(i), Blob(i, 300'000), "");
    cache->Find(Key(0));
  }
  const auto cache = Open(kMebibyte);
  cache->Put(Key(3), Blob(3, 300'000), "");
  EXPECT_FALSE(cache->Find(Key(1)));
  EXPECT_TRUE(cache->Find(Key(2)));
  cache->Put(Key(4), Blob(4, 300'000), "");
  EXPECT_FALSE(cache->Find(Key(0)));
  EXPECT_EQ(cache->Measure().entries, 3);
}

TEST_F(CacheTest, ShrinksToASmallerCapacity) {
  for (int i = 0; i < 4; ++i) Open()->Put(Key(i), Blob(i, 900'000), "");
  EXPECT_TRUE(Open(kMebibyte)->Find(Key(3)));
  EXPECT_LE(fs::file_size(file_), kMebibyte);
}

TEST_F(CacheTest, StaysNearItsCapacityWhileReadersNeverPause) {
  const auto cache = Open(kMebibyte);
  std::atomic<int> written = 0;
  std::atomic<int> broken_promises = 0;
  uintmax_t largest_file = 0;
  uintmax_t largest_log = 0;
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i) {
        const auto digest = cache->Find(Key(written - (i % 100)));
        if (digest && cache->Read(*digest) == nullptr) ++broken_promises;
      }
    });
    for (; written < 1000; ++written) {
      cache->Put(Key(written), Blob(written), "");
      largest_file = std::max(largest_file, fs::file_size(file_));
      largest_log = std::max(largest_log, fs::file_size(file_ + "-wal"));
    }
  }
  EXPECT_EQ(broken_promises, 0);
  EXPECT_LE(largest_file, kMebibyte * 11 / 10);
  EXPECT_LE(largest_log, kMebibyte / 2);
  EXPECT_GT(cache->Measure().entries, 70);
  EXPECT_THAT(reports_, IsEmpty());
}

TEST_F(CacheTest, WritesNothingForAHit) {
  const auto cache = Open();
  cache->Put("key", Blob(0), "");
  const uintmax_t log = fs::file_size(file_ + "-wal");
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(cache->Find("key"));
  EXPECT_EQ(fs::file_size(file_ + "-wal"), log);
}

TEST_F(CacheTest, KeepsItsPromiseOfABlobThatIsEvictedClearedOrTooLarge) {
  Open()->Put("found", Blob(0, 600'000), "");
  const auto cache = Open(kMebibyte);
  ASSERT_TRUE(cache->Find("found"));
  cache->Put("evicting", Blob(1, 600'000), "");
  cache->Put("too large", Blob(2, 2 * kMebibyte), "");
  EXPECT_THAT(reports_, ElementsAre(HasSubstr("exceed the capacity")));
  EXPECT_EQ(Unwrap(cache->Clear()), 1);
  EXPECT_FALSE(cache->Find("evicting"));
  for (const std::string& blob : {Blob(0, 600'000), Blob(1, 600'000), Blob(2, 2 * kMebibyte)}) {
    EXPECT_NE(cache->Read(Sha256(blob)), nullptr);
  }
}

TEST(PinnedBlobs, LetsGoOfTheExpiredAndOfTheOldestBeyondItsCapacity) {
  PinnedBlobs pinned(absl::Seconds(10), 4);
  const auto hold = [&](const std::string& bytes, int second) {
    pinned.Pin(bytes, std::make_shared<std::string>(bytes), absl::FromUnixSeconds(second));
  };
  hold("a", 0);
  hold("b", 1);
  hold("a", 9);
  hold("c", 12);
  EXPECT_NE(pinned.Find("a"), nullptr);
  EXPECT_EQ(pinned.Find("b"), nullptr);
  hold("oversize", 12);
  EXPECT_EQ(pinned.Find("c"), nullptr);
  EXPECT_NE(pinned.Find("oversize"), nullptr);
}

TEST_F(CacheTest, DiscardsABlobThatIsFlippedOrCut) {
  for (const char* damage : {"replace(bytes, 'blob', 'blib')", "substr(bytes, 1, 100)"}) {
    Open()->Put("key", Blob(0), "");
    ASSERT_OK(OpenDatabase().RunScript(absl::StrCat("UPDATE blobs SET bytes = ", damage)));
    const auto cache = Open();
    EXPECT_FALSE(cache->Find("key"));
    EXPECT_EQ(cache->Read(Sha256(Blob(0))), nullptr);
    EXPECT_EQ(cache->Measure().entries, 0);
    EXPECT_EQ(cache->faults(), 1);
  }
  EXPECT_THAT(reports_, Contains(HasSubstr("another digest")));
}

TEST_F(CacheTest, SetsAsideAFileThatIsNoDatabase) {
  folder_.Write("cache.db", Blob(0));
  Open()->Put("key", "blob", "");
  EXPECT_TRUE(Open()->Find("key"));
  EXPECT_EQ(Unwrap(ReadFile(file_ + ".damaged")), Blob(0));
}

TEST_F(CacheTest, RecoversFromDamageToAnyPage) {
  constexpr int kEntries = 8;
  constexpr size_t kPage = 4096;
  for (int i = 0; i < kEntries; ++i) Open()->Put(Key(i), Blob(i, 5000), "");
  const std::string intact = Unwrap(ReadFile(file_));
  for (size_t start = 0; start < intact.size(); start += kPage) {
    SCOPED_TRACE(start);
    folder_.Write("cache.db", std::string(intact).replace(start, kPage, kPage, '\x7f'));
    // The first round may lose a blob that it has just stored, if the cache then finds the damage.
    for (int round = 0; round < 3; ++round) {
      const auto cache = Open();
      for (int i = 0; i < kEntries; ++i) {
        if (const auto digest = cache->Find(Key(i))) {
          EXPECT_THAT(cache->Read(*digest), Pointee(Blob(i, 5000)));
        } else {
          EXPECT_LT(round, 2);
          cache->Put(Key(i), Blob(i, 5000), "");
        }
      }
    }
  }
  EXPECT_THAT(reports_, Contains(HasSubstr("cache.db.damaged")));
}

TEST_F(CacheTest, RefusesANewerFormatAndLeavesItUntouched) {
  Open()->Put("key", "blob", "");
  for (const bool has_log : {false, true}) {
    {
      Database database = OpenDatabase();
      ASSERT_OK(
          database.RunScript(has_log ? "PRAGMA user_version = 3" : "PRAGMA user_version = 2"));
      if (has_log) database.LeaveLogOnClose();
    }
    const std::string before = Unwrap(ReadFile(file_));
    EXPECT_THAT(TryOpen(), IsError(StatusCode::kFailedPrecondition,
                                   has_log ? "it has format 3" : "it has format 2"));
    EXPECT_TRUE(Unwrap(ReadFile(file_)) == before);
    EXPECT_EQ(fs::exists(file_ + "-wal"), has_log);
  }
}

TEST_F(CacheTest, RefusesAFolderThatIsInUse) {
  auto first = Open();
  EXPECT_THAT(TryOpen(), IsError(StatusCode::kFailedPrecondition, "another stencild is using it"));
  first.reset();
  EXPECT_OK(TryOpen());
}

TEST_F(CacheTest, StartsAfreshWhenItsFolderIsRemoved) {
  {
    const auto cache = Open();
    cache->Put("old", "blob", "");
    fs::remove_all(folder_.path());
    EXPECT_FALSE(cache->Find("old"));
    cache->Put("new", "blob", "");
    EXPECT_THAT(TryOpen(), IsError(StatusCode::kFailedPrecondition, "another stencild"));
  }
  EXPECT_TRUE(Open()->Find("new"));
}

TEST_F(CacheTest, ServesOnAFullDiskAndRecovers) {
  Open()->Put("old", Blob(0), "");
  std::unique_ptr<Cache> cache;
  {
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const absl::Cleanup make_room = [&] { setrlimit(RLIMIT_FSIZE, &usual); };
    const rlimit full = {0, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full);
    cache = Open();
    cache->Put("new", Blob(1), "");
  }
  EXPECT_THAT(reports_, Contains(HasSubstr("cannot keep")));
  EXPECT_THAT(cache->Read(Sha256(Blob(1))), Pointee(Blob(1)));
  EXPECT_TRUE(cache->Find("old"));
  EXPECT_FALSE(cache->Find("new"));
  cache->Put("new", Blob(1), "");
  EXPECT_TRUE(cache->Find("new"));
}

TEST_F(CacheTest, ServesOnAReadOnlyDiskAndRecovers) {
  Open()->Put("old", Blob(0), "");
  std::unique_ptr<Cache> cache;
  {
    chmod(file_.c_str(), 0444);
    chmod(folder_.path().c_str(), 0555);
    // Root ignores file modes. For any other user, this has no effect.
    constexpr uid_t kNobody = 65534;
    setfsuid(kNobody);
    const absl::Cleanup make_writable = [&] {
      setfsuid(geteuid());
      chmod(file_.c_str(), 0600);
      chmod(folder_.path().c_str(), 0700);
    };
    cache = Open();
    EXPECT_THAT(cache->Read(cache->Put("new", Blob(1), "")), Pointee(Blob(1)));
    EXPECT_FALSE(cache->Find("new"));
    EXPECT_THAT(cache->Clear(), IsError(StatusCode::kPermissionDenied, "cannot remove"));
    EXPECT_TRUE(cache->Find("old"));
  }
  cache->Put("new", Blob(1), "");
  EXPECT_TRUE(cache->Find("new"));
  EXPECT_TRUE(cache->Find("old"));
}

TEST_F(CacheTest, SurvivesBeingKilledWhileItWrites) {
  std::mt19937 random(::testing::UnitTest::GetInstance()->random_seed());
  for (int round = 0; round < 30; ++round) {
    const pid_t writer = fork();
    ASSERT_GE(writer, 0);
    if (writer == 0) {
      const auto cache = TryOpen(kMebibyte);
      for (int i = round * 1000; cache.ok(); ++i) (*cache)->Put(Key(i), Blob(i, 50'000), "");
      _exit(1);
    }
    absl::SleepFor(absl::Microseconds(random() % 20'000));
    kill(writer, SIGKILL);
    int status = 0;
    waitpid(writer, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));
    const auto cache = Open(kMebibyte);
    for (const Entry& entry : Unwrap(cache->List("", 1000))) {
      EXPECT_EQ(cache->Find(entry.key), Sha256(Blob(std::stoi(entry.key.substr(3)), 50'000)));
    }
  }
  EXPECT_THAT(reports_, IsEmpty());
  std::string verdict;
  EXPECT_OK(OpenDatabase().Run("PRAGMA integrity_check", {},
                               [&](const Database::Row& row) { verdict += row.Bytes(0); }));
  EXPECT_EQ(verdict, "ok");
}

}  // namespace
}  // namespace stencild::cache
