#include "cache/job_records.h"

#include <filesystem>
#include <vector>

#include "base/os/file.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::cache {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

class JobRecordsTest : public ::testing::Test {
 protected:
  JobRecords Open() {
    return {folder_ / "cache", [this](const absl::Status& fault) { faults_.push_back(fault); }};
  }
  void SetUp() override { fs::create_directory(folder_ / "cache"); }

  TemporaryFolder folder_;
  const std::string path_ = folder_ / "cache/jobs.db";
  std::vector<absl::Status> faults_;
};

TEST_F(JobRecordsTest, KeepTheLastVersionOfEachAndShrinkAsTheyAreRemoved) {
  {
    JobRecords records = Open();
    records.Write(1, std::string(1 << 20, 'x'));
    records.Write(2, "queued");
    records.Write(2, "ended");
  }
  EXPECT_GT(fs::file_size(path_), 1 << 20);
  Open().Remove({1});
  EXPECT_LT(fs::file_size(path_), 1 << 16);
  EXPECT_THAT(Unwrap(Open().Load()), ElementsAre(Pair(2, "ended")));
  EXPECT_THAT(faults_, IsEmpty());
}

TEST_F(JobRecordsTest, SetADamagedFileAside) {
  folder_.Write("cache/jobs.db", std::string(5000, '?'));
  EXPECT_THAT(Unwrap(Open().Load()), IsEmpty());
  EXPECT_THAT(faults_, ElementsAre(IsError(absl::StatusCode::kDataLoss, "jobs.db.damaged")));
  EXPECT_EQ(fs::file_size(path_ + ".damaged"), 5000);
  Open().Write(1, "new");
  EXPECT_THAT(Unwrap(Open().Load()), ElementsAre(Pair(1, "new")));
}

TEST_F(JobRecordsTest, LeaveANewerFormatAsItIs) {
  Open().Write(1, "old");
  ASSERT_OK(Unwrap(Database::Open(path_, Access::kReadWrite)).RunScript("PRAGMA user_version = 2"));
  const std::string before = Unwrap(ReadFile(path_));
  EXPECT_THAT(Open().Load(), IsError(absl::StatusCode::kFailedPrecondition, "has format 2"));
  EXPECT_TRUE(Unwrap(ReadFile(path_)) == before);
}

TEST_F(JobRecordsTest, ReportADiskThatFailsAndRecoverWithIt) {
  JobRecords records = Open();
  records.Write(1, "gone");
  fs::remove_all(folder_ / "cache");
  records.Write(2, "lost");
  EXPECT_THAT(faults_,
              ElementsAre(IsError(absl::StatusCode::kUnavailable, "cannot keep job records")));
  fs::create_directory(folder_ / "cache");
  records.Write(3, "kept");
  EXPECT_THAT(Unwrap(records.Load()), ElementsAre(Pair(3, "kept")));
}

}  // namespace
}  // namespace stencild::cache
