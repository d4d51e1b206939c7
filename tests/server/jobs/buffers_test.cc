// Buffers on a real daemon, and whose they are.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <random>
#include <set>

#include "absl/time/clock.h"
#include "tests/eventually.h"
#include "tests/server/jobs/test_client.h"

namespace stencild {
namespace {

using ::absl::StatusCode;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::string Noise(int64_t size, int seed) {
  std::minstd_rand random(seed + 1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

absl::StatusOr<v1::Buffer> CreateBytes(const TestClient& user, int64_t size) {
  return user.CreateBuffer(user.Describe(ScalarType::kU8, {{"I", 0, size}}));
}

absl::StatusOr<v1::Buffer> UploadChunks(const TestClient& user, const std::string& id,
                                        const std::vector<v1::Chunk>& chunks,
                                        const std::function<void()>& before_cut = {}) {
  auto next = chunks.begin();
  return user.UploadBuffer(
      id,
      [&](v1::Chunk& chunk) {
        if (next == chunks.end()) return false;
        chunk = *next++;
        return true;
      },
      before_cut);
}

class Buffers : public ::testing::Test {
 protected:
  TemporaryFolder folder_;
  Daemon daemon_{folder_};
  TestClient user_{daemon_};
};

TEST_F(Buffers, BeginAsZerosAndComeBackExactlyOnEitherSideOfTheMessageLimit) {
  for (const int64_t size :
       {int64_t{0}, int64_t{1}, 4 * kMebibyte - 1, 4 * kMebibyte, 4 * kMebibyte + 1}) {
    const v1::Buffer buffer = Unwrap(CreateBytes(user_, size));
    EXPECT_EQ(buffer.size_bytes(), size);
    EXPECT_TRUE(Unwrap(user_.Download(buffer.id())) == std::string(size, '\0')) << size;
    const std::string bytes = Noise(size, 0);
    EXPECT_EQ(Unwrap(user_.UploadBytes(buffer.id(), bytes)).state(), v1::Buffer::READY);
    EXPECT_TRUE(Unwrap(user_.Download(buffer.id())) == bytes) << size;
    EXPECT_OK(user_.DeleteBuffer(buffer.id()));
    EXPECT_THAT(user_.Download(buffer.id()), IsError(StatusCode::kNotFound, buffer.id()));
  }
  EXPECT_EQ(user_.UsedBytes(), 0);
}

TEST_F(Buffers, TakeLittleMemoryBeyondAFieldOfThreeGibibytes) {
  if (std::getenv("STENCILD_TEST_LARGE") == nullptr) GTEST_SKIP() << "set STENCILD_TEST_LARGE=1";
  constexpr int64_t kChunks = 3072;
  const std::string id = Unwrap(CreateBytes(user_, kChunks * kMebibyte)).id();
  const std::string noise = Noise(kMebibyte + kChunks, 0);
  int64_t chunks = 0;
  ASSERT_OK(user_.UploadBuffer(id, [&](v1::Chunk& chunk) {
    chunk = ChunkOf(noise.substr(chunks, kMebibyte));
    return chunks++ < kChunks;
  }));
  chunks = 0;
  EXPECT_OK(user_.DownloadBuffer(
      id, [&](const std::string& data) { return data == noise.substr(chunks++, kMebibyte); }));
  EXPECT_EQ(chunks, kChunks);
  const int64_t peak_kib =
      StatusNumber(daemon_.id(), "VmHWM") + StatusNumber(JobWorkersOf(daemon_).at(0), "VmHWM");
  RecordProperty("mebibytes_beyond_the_field", peak_kib / 1024 - kChunks);
  EXPECT_LT(peak_kib / 1024, kChunks + 256);
}

TEST_F(Buffers, AreFreedWhenAnUploadIsCutShortAndAreRestoredByTheNext) {
  const std::string id = Unwrap(CreateBytes(user_, 64 * kMebibyte)).id();
  const pid_t worker = JobWorkersOf(daemon_).at(0);
  const int64_t before = StatusNumber(worker, "RssAnon");
  const auto has_grown = [&] { return StatusNumber(worker, "RssAnon") > before + 16 * 1024; };
  const std::vector half(32, ChunkOf(Noise(kMebibyte, 0)));
  EXPECT_THAT(UploadChunks(user_, id, half, [&] { EXPECT_TRUE(Eventually(has_grown)); }),
              IsError(StatusCode::kCancelled, ""));

  EXPECT_TRUE(Eventually([&] { return user_.UsedBytes() == 0; }));
  EXPECT_FALSE(has_grown());
  EXPECT_THAT(user_.Download(id), IsError(StatusCode::kDataLoss, "an upload failed"));
  EXPECT_EQ(Unwrap(user_.GetBuffer(id)).state(), v1::Buffer::LOST);
  EXPECT_THAT(user_.UploadBytes(id, std::string(64 * kMebibyte, 'x')), IsOk());
  EXPECT_TRUE(Unwrap(user_.Download(id)) == std::string(64 * kMebibyte, 'x'));
}

TEST_F(Buffers, SurviveAnUploadThatIsRefusedAtItsFirstChunkAndAreLostByALaterOne) {
  const std::string id = Unwrap(CreateBytes(user_, 4)).id();
  ASSERT_OK(user_.UploadBytes(id, "kept"));
  v1::Chunk flipped = ChunkOf("ab");
  flipped.set_data("aB");
  EXPECT_THAT(UploadChunks(user_, id, {flipped}),
              IsError(StatusCode::kDataLoss, "byte 0 does not match"));
  EXPECT_THAT(user_.UploadBytes(id, "too long"),
              IsError(StatusCode::kInvalidArgument, "buffer's 4 bytes"));
  EXPECT_THAT(user_.UploadBytes(id, ""), IsError(StatusCode::kInvalidArgument, "after 0 of 4"));
  EXPECT_THAT(UploadChunks(user_, id, {ChunkOf(std::string(2 * kMebibyte + 1, 'x'))}),
              IsError(StatusCode::kInvalidArgument, "a chunk exceeds"));
  EXPECT_EQ(Unwrap(user_.Download(id)), "kept");

  EXPECT_THAT(UploadChunks(user_, id, {ChunkOf("ab"), flipped}),
              IsError(StatusCode::kDataLoss, "byte 2"));
  EXPECT_THAT(user_.Download(id), IsError(StatusCode::kDataLoss, "does not match its crc32"));
  EXPECT_THAT(user_.UploadBytes(id, "abc"), IsError(StatusCode::kInvalidArgument, "after 3 of 4"));
  EXPECT_THAT(user_.Download(id), IsError(StatusCode::kDataLoss, "after 3 of 4"));
  EXPECT_OK(user_.DeleteBuffer(id));
}

TEST_F(Buffers, AreUnharmedByADownloadThatIsBrokenOff) {
  const std::string id = user_.Column(std::vector<double>(4 * kMebibyte, 1));
  EXPECT_THAT(user_.DownloadBuffer(id, [](const std::string&) { return false; }),
              IsError(StatusCode::kCancelled, ""));
  EXPECT_THAT(user_.Run(Counting(id, 1)), Succeeded());
  EXPECT_TRUE(user_.Values(id) == std::vector<double>(4 * kMebibyte, 2));
}

TEST_F(Buffers, AreRefusedWithTheCauseIfTheirDescriptionIsWrong) {
  const auto expect_refusal = [&](const v1::Buffer& buffer, const std::string& cause) {
    EXPECT_THAT(user_.CreateBuffer(buffer), IsError(StatusCode::kInvalidArgument, cause));
  };
  const auto with = [&](const std::vector<Axis>& axes) {
    return user_.Describe(ScalarType::kF64, axes);
  };
  constexpr int64_t kHuge = int64_t{1} << 40;
  expect_refusal({}, "no type");
  expect_refusal(with({{"K", 0, -1}}), "'K' has a negative size");
  expect_refusal(with({{"K", 0, 1}, {"K", 0, 1}}), "two axes are called 'K'");
  expect_refusal(with({{"K", 0, 1}, {"", 0, 1}}), "name all axes");
  expect_refusal(with({{"I", 0, 0}, {"J", 0, kHuge}, {"K", 0, kHuge}}), "would exceed");
  expect_refusal(with({{"K", INT64_MAX, 1}}), "out of range");
  expect_refusal(with(std::vector<Axis>(9)), "at most 8 axes");
  v1::Buffer elsewhere = with({});
  elsewhere.set_device_id("cuda:99");
  expect_refusal(elsewhere, "no device 'cuda:99'");
  EXPECT_THAT(user_.GetBuffer(""), IsError(StatusCode::kInvalidArgument, "missing"));
  EXPECT_THAT(user_.GetBuffer("nonsense"), IsError(StatusCode::kNotFound, "'nonsense'"));
  EXPECT_THAT(Unwrap(user_.ListBuffers()).buffers(), IsEmpty());
}

TEST_F(Buffers, AreCreatedOnceByRequestsWithOneId) {
  const v1::Buffer wanted = user_.Describe(ScalarType::kF32, {{"K", 0, 3}});
  std::vector<std::future<std::string>> attempts;
  for (int i = 0; i < 8; ++i) {
    attempts.push_back(std::async(std::launch::async,
                                  [&] { return Unwrap(user_.CreateBuffer(wanted, "once")).id(); }));
  }
  std::set<std::string> ids;
  for (auto& attempt : attempts) ids.insert(attempt.get());
  EXPECT_THAT(ids, SizeIs(1));
  EXPECT_THAT(user_.CreateBuffer(user_.Describe(ScalarType::kF32, {}), "once"),
              IsError(StatusCode::kAlreadyExists, *ids.begin()));
  EXPECT_EQ(user_.UsedBytes(), 12);
}

TEST_F(Buffers, KeepTheOrderOfTheirOwnersArraysAndSoDoTheirSnapshots) {
  v1::Buffer wanted = user_.Describe(ScalarType::kF64, {{"K", 0, 3}, {"Cell", 0, 2}});
  const auto create = [&](const std::vector<std::string>& order) {
    wanted.mutable_array_order()->Assign(order.begin(), order.end());
    return user_.CreateBuffer(wanted, "once");
  };
  EXPECT_THAT((std::vector{create({"K"}).status(), create({"K", "K"}).status(),
                           create({"Edge", "K"}).status()}),
              Each(IsError(StatusCode::kInvalidArgument, "array_order must name each axis once")));
  const std::string id = Unwrap(create({"Cell", "K"})).id();
  EXPECT_THAT(create({"K", "Cell"}), IsError(StatusCode::kAlreadyExists, id));

  v1::SubmitJobRequest request = Counting(user_.Column({0}), 1);
  request.add_snapshot_buffer_ids(id);
  const v1::Job job = user_.Run(request);
  ASSERT_THAT(job, Succeeded());
  for (const std::string& each : {id, job.snapshots(0).buffer_id()})
    EXPECT_THAT(Unwrap(user_.GetBuffer(each)).array_order(), ElementsAre("Cell", "K"));
}

TEST_F(Buffers, AreListedInPagesFromTheNewest) {
  std::vector<std::string> made;
  for (int i = 0; i < 5; ++i) made.insert(made.begin(), Unwrap(CreateBytes(user_, i)).id());
  std::vector<std::string> listed;
  v1::ListBuffersResponse page;
  do {
    page = Unwrap(user_.ListBuffers(2, page.next_page_token()));
    EXPECT_LE(page.buffers_size(), 2);
    for (const v1::Buffer& buffer : page.buffers()) listed.push_back(buffer.id());
  } while (!page.next_page_token().empty());
  EXPECT_EQ(listed, made);
  EXPECT_THAT(user_.ListBuffers(1, "x"), IsError(StatusCode::kInvalidArgument, "page_token"));
  EXPECT_THAT(user_.ListBuffers(-1), IsError(StatusCode::kInvalidArgument, "page_size"));
}

TEST(BufferLimits, TheQuotaCountsSnapshotsFromTheSubmission) {
  const TemporaryFolder folder;
  const Daemon daemon(folder, {"--buffer-quota=100"});
  const TestClient user(daemon);
  const std::string x = user.Column({1, 2, 3});
  EXPECT_THAT(CreateBytes(user, 77),
              IsError(StatusCode::kResourceExhausted, "--buffer-quota of 100"));
  v1::SubmitJobRequest request = Counting(x, 4);
  request.add_snapshot_buffer_ids(x);
  EXPECT_THAT(user.SubmitJob(request), IsError(StatusCode::kResourceExhausted, "snapshots"));
  request.set_steps(3);
  EXPECT_THAT(user.Run(request), Succeeded());
  EXPECT_EQ(user.UsedBytes(), 96);
  EXPECT_OK(user.DeleteBuffer(x));
  EXPECT_OK(CreateBytes(user, 28));
}

TEST(BufferLimits, AnAbandonedBufferExpiresAndOnlyThenMayAnIdleDaemonExit) {
  const TemporaryFolder folder;
  Daemon daemon(folder, {"--buffer-expiry=3", "--idle-exit=2"});
  const TestClient user(daemon);
  const std::string x = user.Column({1});
  EXPECT_TRUE(Unwrap(user.GetBuffer(x)).has_expire_time());
  const std::string log = daemon.Wait().error;
  EXPECT_THAT(log, HasSubstr("stopping: idle"));
  EXPECT_LT(log.find(x + " has expired"), log.find("stopping: idle"));
}

TEST(BufferLimits, ABufferDoesNotExpireWhileAJobHasIt) {
  const TemporaryFolder folder;
  const Daemon daemon(folder, {"--buffer-expiry=1.5"});
  const TestClient user(daemon);
  const std::string x = user.Column({0});
  user.Start(Counting(x, kEndless));
  EXPECT_FALSE(Unwrap(user.GetBuffer(x)).has_expire_time());
  const std::string abandoned = user.Column({0});
  EXPECT_TRUE(Eventually([&] { return user.UsedBytes() == 8; }));
  EXPECT_THAT(user.GetBuffer(abandoned), IsError(StatusCode::kNotFound, "expired"));
  EXPECT_OK(user.GetBuffer(x));
}

TEST(BufferLimits, ASnapshotBeginsToExpireOnlyWhenItsJobEnds) {
  const TemporaryFolder folder;
  const Daemon daemon(folder, {"--buffer-expiry=1.5"});
  const TestClient user(daemon);
  // To name a buffer would put off its expiry, and to list it does not.
  const auto listed = [&](const std::string& id) -> std::optional<v1::Buffer> {
    const v1::ListBuffersResponse page = Unwrap(user.ListBuffers());
    const auto found = std::ranges::find(page.buffers(), id, &v1::Buffer::id);
    if (found == page.buffers().end()) return std::nullopt;
    return *found;
  };
  constexpr int64_t kInterval = 1'000'000;
  const std::string x = user.Column({0});
  v1::SubmitJobRequest request = Counting(x, 900 * kInterval);
  request.add_snapshot_buffer_ids(x);
  request.set_snapshot_interval(kInterval);
  const std::string id = user.Start(request);
  ASSERT_TRUE(Eventually([&] { return Unwrap(user.GetJob(id)).snapshots_size() >= 2; }));
  const std::string kept = Unwrap(user.GetJob(id)).snapshots(0).buffer_id();
  const std::string deleted = Unwrap(user.GetJob(id)).snapshots(1).buffer_id();
  EXPECT_THAT(user.Values(deleted), ElementsAre(2 * kInterval));
  EXPECT_OK(user.DeleteBuffer(deleted));

  const std::string younger = user.Column({0});
  ASSERT_TRUE(Eventually([&] { return !listed(younger); }));
  EXPECT_FALSE(listed(kept).value().has_expire_time());

  const absl::Time before_the_end = absl::Now();
  EXPECT_OK(user.CancelJob(id));
  EXPECT_EQ(user.Await(id).state(), v1::Job::CANCELLED);
  const auto expiry = listed(kept).value().expire_time();
  EXPECT_GE(absl::FromUnixSeconds(expiry.seconds()) + absl::Nanoseconds(expiry.nanos()),
            before_the_end + absl::Seconds(1.5));
  EXPECT_FALSE(listed(deleted));
  EXPECT_TRUE(Eventually([&] { return user.UsedBytes() == 0; }));
}

class Owners : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can connect as other users";
  }

  TemporaryFolder folder_;
};

TEST_F(Owners, CannotSeeOrChangeEachOthersBuffersAndJobs) {
  const Daemon daemon(folder_);
  const TestClient ada = TestClient::As(50001, folder_);
  const TestClient bob = TestClient::As(50002, folder_);
  const std::string still = ada.Column({7});
  v1::SubmitJobRequest endless = Counting(ada.Column({0}), kEndless);
  endless.set_request_id("shared");
  const std::string job = ada.Start(endless);

  EXPECT_THAT(
      (std::vector{bob.GetBuffer(still).status(), bob.Download(still).status(),
                   bob.Upload(still, std::vector{8.0}).status(), bob.DeleteBuffer(still),
                   bob.SubmitJob(Counting(still, 1)).status(), bob.SubmitJob(endless).status(),
                   bob.GetJob(job).status(), bob.CancelJob(job).status(),
                   bob.WatchJob(job, [](const v1::Job&) { FAIL(); })}),
      Each(IsError(StatusCode::kNotFound, "you have no")));
  EXPECT_THAT(Unwrap(bob.ListBuffers()).buffers(), IsEmpty());
  EXPECT_THAT(Unwrap(bob.ListJobs()).jobs(), IsEmpty());
  EXPECT_THAT(bob.ListJobsOfAllOwners(),
              IsError(StatusCode::kPermissionDenied, "the role 'admin'"));
  EXPECT_THAT(bob.Stop(), IsError(StatusCode::kPermissionDenied, "the role 'admin'"));

  EXPECT_THAT(ada.Values(still), ElementsAre(7));
  EXPECT_EQ(Unwrap(TestClient::As(50001, folder_).GetJob(job)).state(), v1::Job::RUNNING);
}

TEST_F(Owners, MayHaveTheirJobsListedAndCancelledByAnAdministratorWhoGetsNoData) {
  const Daemon daemon(folder_);
  const TestClient root(daemon);
  const TestClient ada = TestClient::As(50001, folder_);
  const std::string still = ada.Put<double>({7}, {});
  v1::SubmitJobRequest endless = Counting(ada.Column({0}), kEndless);
  endless.add_series_buffer_ids(still);
  endless.set_series_interval(kEndless);
  const std::string job = ada.Start(endless);
  const std::string waiting = Unwrap(root.SubmitJob(Counting(root.Column({0}), 1))).id();

  EXPECT_THAT(Unwrap(root.ListJobs()).jobs(), SizeIs(1));
  const v1::ListJobsResponse all = Unwrap(root.ListJobsOfAllOwners());
  ASSERT_THAT(all.jobs(), SizeIs(2));
  EXPECT_TRUE(all.jobs(0).has_user_id());
  EXPECT_EQ(all.jobs(0).user_id(), 0);
  EXPECT_EQ(all.jobs(1).id(), job);
  EXPECT_EQ(all.jobs(1).user_id(), 50001);
  EXPECT_THAT(all.jobs(1).series(), IsEmpty());
  EXPECT_THAT((std::vector{root.GetJob(job).status(), root.Download(still).status(),
                           root.WatchJob(job, [](const v1::Job&) { FAIL(); })}),
              Each(IsError(StatusCode::kNotFound, "you have no")));

  EXPECT_THAT(Unwrap(root.CancelJob(job)).series(), IsEmpty());
  EXPECT_THAT(ada.Await(job), EndedAs(v1::Job::CANCELLED, StatusCode::kCancelled, "administrator"));
  EXPECT_THAT(root.Await(waiting), Succeeded());
}

TEST_F(Owners, StayApartAsTheirConnectionsComeAndGo) {
  const Daemon daemon(folder_);
  const std::string adas = TestClient::As(50001, folder_).Column({7});
  for (int i = 0; i < 100; ++i) {
    const bool is_ada = i % 3 == 0;
    EXPECT_EQ(TestClient::As(is_ada ? 50001 : 50002, folder_).GetBuffer(adas).ok(), is_ada);
  }
}

TEST_F(Owners, ShareADevicesRoomAndItsWorkersButNotAQuota) {
  const Daemon daemon(folder_, {"--buffer-quota=60", "--cpu-memory=100", "--job-workers=2"});
  const TestClient ada = TestClient::As(50001, folder_);
  const TestClient bob = TestClient::As(50002, folder_);
  const TestClient cyd = TestClient::As(50003, folder_);
  const std::string adas = Unwrap(CreateBytes(ada, 60)).id();
  EXPECT_THAT(CreateBytes(bob, 41), IsError(StatusCode::kResourceExhausted, "cpu has room for 40"));
  EXPECT_OK(CreateBytes(bob, 39));
  EXPECT_THAT(CreateBytes(cyd, 1), IsError(StatusCode::kResourceExhausted, "--job-workers"));
  EXPECT_OK(ada.DeleteBuffer(adas));
  EXPECT_OK(CreateBytes(cyd, 1));
  EXPECT_TRUE(Eventually([&] { return JobWorkersOf(daemon).size() == 2; }));
}

TEST_F(Owners, GoOnWhenAnothersKernelCrashes) {
  const Daemon daemon(folder_);
  const TestClient ada = TestClient::As(50001, folder_);
  const TestClient bob = TestClient::As(50002, folder_);
  const std::string doomed = ada.Start(Counting(ada.Column({0}), kEndless));
  const pid_t adas_worker = JobWorkersOf(daemon).at(0);
  const std::string bobs = bob.Column({5});
  const std::string queued = Unwrap(bob.SubmitJob(Counting(bobs, 10))).id();
  kill(adas_worker, SIGSEGV);
  EXPECT_THAT(ada.Await(doomed), EndedAs(v1::Job::FAILED, StatusCode::kInternal, "crashed"));
  EXPECT_THAT(bob.Await(queued), Succeeded());
  EXPECT_THAT(bob.Values(bobs), ElementsAre(15));
}

TEST(LoopbackClients, AreAllOneOwner) {
  const TemporaryFolder folder;
  const Daemon daemon(folder, {}, "127.0.0.1:0");
  const std::string x = TestClient(daemon).Column({1});
  EXPECT_THAT(TestClient(daemon).Run(Counting(x, 2)), Succeeded());
  EXPECT_THAT(TestClient(daemon).Values(x), ElementsAre(3));
  EXPECT_FALSE(Unwrap(TestClient(daemon).ListJobs()).jobs(0).has_user_id());
  EXPECT_THAT(TestClient(daemon).ListJobsOfAllOwners(),
              IsError(StatusCode::kPermissionDenied, "admin"));
}

}  // namespace
}  // namespace stencild
