// The client against a scripted daemon, which fails in ways that a real one seldom does.

#include "stencild/client/jobs.h"

#include <atomic>

#include "grpcpp/server_builder.h"
#include "rpc/chunk.h"
#include "stencild/v1/jobs.grpc.pb.h"
#include "stencild/v1/service.grpc.pb.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild {
namespace {

using ::absl::StatusCode;
using ::grpc::ServerContext;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::SizeIs;

grpc::Status LostReply() { return {grpc::StatusCode::UNAVAILABLE, "the reply is lost"}; }

struct Identity : v1::Daemon::Service {
  grpc::Status Identify(ServerContext*, const v1::IdentifyRequest*,
                        v1::IdentifyResponse*) override {
    return refusals-- > 0 ? LostReply() : grpc::Status::OK;
  }

  std::atomic<int> refusals = 0;
};

struct ScriptedJobs : v1::Jobs::Service {
  grpc::Status CreateBuffer(ServerContext*, const v1::CreateBufferRequest*, v1::Buffer*) override {
    ++calls;
    return {grpc::StatusCode::RESOURCE_EXHAUSTED, "over the quota"};
  }

  grpc::Status DeleteBuffer(ServerContext*, const v1::DeleteBufferRequest*,
                            v1::DeleteBufferResponse*) override {
    return ++calls == 1 ? LostReply() : grpc::Status(grpc::StatusCode::NOT_FOUND, "no such buffer");
  }

  grpc::Status DownloadBuffer(ServerContext*, const v1::DownloadBufferRequest*,
                              grpc::ServerWriter<v1::Chunk>* stream) override {
    for (const std::string& data : chunks) {
      v1::Chunk chunk;
      chunk.set_data(data);
      chunk.set_crc32(Crc32(data) + checksum_error);
      stream->Write(chunk);
    }
    return grpc::Status::OK;
  }

  grpc::Status SubmitJob(ServerContext*, const v1::SubmitJobRequest* request, v1::Job*) override {
    request_ids.push_back(request->request_id());
    return request_ids.size() == 1 ? LostReply() : grpc::Status::OK;
  }

  // The first watches break off after one value. The next sends both, and then stays silent.
  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest*,
                        grpc::ServerWriter<v1::Job>* stream) override {
    const bool breaks = ++calls <= broken_watches;
    for (const int value : {1, 2}) {
      v1::Job job;
      job.set_id("job");
      job.set_state(v1::Job::RUNNING);
      v1::Job::Series& series = *job.add_series();
      series.set_type(static_cast<v1::ScalarType>(ScalarType::kI32));
      series.add_integers(value);
      stream->Write(job);
      if (breaks) return LostReply();
    }
    EXPECT_TRUE(Eventually([&] { return context->IsCancelled(); }));
    return grpc::Status::OK;
  }

  grpc::Status ListJobs(ServerContext*, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* page) override {
    page->add_jobs()->set_id("after '" + request->page_token() + "'");
    if (request->page_token().empty()) page->set_next_page_token("one");
    return grpc::Status::OK;
  }

  std::atomic<int> calls = 0;
  int broken_watches = 1;
  std::vector<std::string> chunks;
  uint32_t checksum_error = 0;
  std::vector<std::string> request_ids;
};

class JobClientTest : public ::testing::Test {
 protected:
  TemporaryFolder folder_;
  std::string address_ = "unix:" + (folder_ / "socket");
  Identity identity_;
  ScriptedJobs daemon_;
  std::unique_ptr<grpc::Server> server_ =
      grpc::ServerBuilder()
          .AddListeningPort(address_, grpc::InsecureServerCredentials())
          .RegisterService(&identity_)
          .RegisterService(&daemon_)
          .BuildAndStart();
  JobClient client_{Unwrap(Connection::Open(address_))};

  Buffer buffer_ = {{ScalarType::kU16, {{"K", 0, 2}, {"I", 0, 2}}}, "buffer"};
  std::vector<uint16_t> values_ = std::vector<uint16_t>(4);
  Array array_ = DenseArray(values_.data(), {{"I", 0, 2}, {"K", 0, 2}});
};

TEST_F(JobClientTest, JoinsChunksThatEndWithinAnElement) {
  daemon_.chunks = {"\x01", "", "\x11\x02\x22\x03", "\x33\x04\x44"};
  ASSERT_OK(client_.Download(buffer_, array_));
  EXPECT_THAT(values_, ElementsAre(0x1101, 0x3303, 0x2202, 0x4404));
}

TEST_F(JobClientTest, RefusesADamagedDownload) {
  daemon_.chunks = {"1234567"};
  EXPECT_THAT(client_.Download(buffer_, array_), IsError(StatusCode::kDataLoss, "too short"));
  daemon_.chunks = {"1234567", "890"};
  EXPECT_THAT(client_.Download(buffer_, array_), IsError(StatusCode::kDataLoss, "too long"));
  daemon_.chunks = {"12345678"};
  daemon_.checksum_error = 1;
  EXPECT_THAT(client_.Download(buffer_, array_), IsError(StatusCode::kDataLoss, "checksum"));
}

TEST_F(JobClientTest, RefusesAnArrayThatDoesNotFit) {
  array_.writable = false;
  EXPECT_THAT(client_.Download(buffer_, array_),
              IsError(StatusCode::kInvalidArgument, "read-only"));
  array_.axes[0].name = "J";
  EXPECT_THAT(client_.Upload(buffer_, array_),
              IsError(StatusCode::kInvalidArgument,
                      "is u16[K: 2, I: 2], but the array is u16[J: 2, K: 2]"));
}

TEST_F(JobClientTest, RepeatsASubmissionUnderItsFirstId) {
  ASSERT_OK(client_.Submit({}));
  ASSERT_OK(client_.Submit({}));
  const std::vector<std::string>& ids = daemon_.request_ids;
  ASSERT_THAT(ids, SizeIs(3));
  EXPECT_EQ(ids[1], ids[0]);
  EXPECT_NE(ids[2], ids[0]);
}

TEST_F(JobClientTest, TakesADeletionWhoseReplyWasLostAsDone) {
  EXPECT_OK(client_.DeleteBuffer("buffer"));
  EXPECT_THAT(client_.DeleteBuffer("buffer"), IsError(StatusCode::kNotFound, "no such buffer"));
}

TEST_F(JobClientTest, DoesNotWaitForAQuota) {
  EXPECT_THAT(client_.CreateBuffer(buffer_), IsError(StatusCode::kResourceExhausted, "quota"));
  EXPECT_EQ(daemon_.calls, 1);
}

TEST_F(JobClientTest, ResumesAWatchWithoutRepeatsAndHeedsItsObserverInSilence) {
  int calls_with_both = 0;
  const Job job = Unwrap(client_.Watch("job", [&](const Job& progress) {
    return progress.series.at(0).values.size() < 2 || ++calls_with_both < 3;
  }));
  EXPECT_FALSE(job.has_ended());
  EXPECT_TRUE(job.series.at(0).values == (std::vector<Scalar>{1, 2}));
}

TEST_F(JobClientTest, WatchesThroughManyBreaksAndFailedReconnections) {
  daemon_.broken_watches = 7;
  identity_.refusals = 2;
  const Job job = Unwrap(client_.Watch(
      "job", [](const Job& progress) { return progress.series.at(0).values.size() < 2; }));
  EXPECT_TRUE(job.series.at(0).values == (std::vector<Scalar>{1, 2}));
  EXPECT_EQ(daemon_.calls, 8);
}

TEST_F(JobClientTest, HeedsAnObserverDuringAnOutage) {
  daemon_.broken_watches = identity_.refusals = 1000;
  const Job job =
      Unwrap(client_.Watch("job", [&](const Job&) { return identity_.refusals > 998; }));
  EXPECT_THAT(job.series.at(0).values, SizeIs(1));
}

TEST_F(JobClientTest, DoesNotWaitForADaemonThatIsGoneBeforeAWatchBegins) {
  server_->Shutdown();
  EXPECT_THAT(client_.Watch("job"), IsError(StatusCode::kUnavailable, "no stencild answers"));
}

TEST_F(JobClientTest, ListsEveryPage) {
  EXPECT_THAT(Unwrap(client_.ListJobs()),
              ElementsAre(Field(&Job::id, "after ''"), Field(&Job::id, "after 'one'")));
}

TEST(InFastestOrder, PutsTheVerticalLastForACpuAndTheHorizontalForAGpu) {
  const Signature signature = {
      {{"K", DimensionKind::kVertical}, {"V2E", DimensionKind::kLocal}, {"I"}, {"J"}}};
  const auto order = [&](const char* backend) {
    std::string names;
    for (const BufferAxis& axis :
         InFastestOrder({.backend = backend}, signature, {{"J"}, {"K"}, {"I"}, {"V2E"}})) {
      names += axis.name + " ";
    }
    return names;
  };
  EXPECT_EQ(order("cpu"), "I J V2E K ");
  EXPECT_EQ(order("cuda"), "K V2E J I ");
}

}  // namespace
}  // namespace stencild
