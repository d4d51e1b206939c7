// A real daemon, as a bare gRPC client sees it.

#include <csignal>
#include <future>

#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "ir/proto.h"
#include "rpc/protocol.h"
#include "stencild/ir/parser.h"
#include "stencild/v1/service.grpc.pb.h"
#include "tests/end_to_end/processes.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

using namespace std::string_literals;
using ::absl::StatusCode;
using ::testing::HasSubstr;

constexpr const char* kCompile = "/stencild.v1.Daemon/Compile";

v1::CompileRequest SmallRequest() {
  v1::CompileRequest request;
  *request.mutable_program() = ir::ToProto(Unwrap(ir::Parse(NumberedProgram(1))));
  request.mutable_variant()->set_backend("reference");
  return request;
}

class Protocol : public ::testing::Test {
 protected:
  // Sends one message, and returns the one that comes back.
  absl::StatusOr<std::string> Call(const std::string& method, const std::string& request) {
    grpc::GenericStub stub(channel_);
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    const grpc::Slice slice(request);
    const auto call = stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&slice, 1), &queue);
    grpc::ByteBuffer response;
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    if (!status.ok()) return FromGrpc(status);
    grpc::Slice bytes;
    if (!response.DumpToSingleSlice(&bytes).ok()) return "";
    return std::string(bytes.begin(), bytes.end());
  }

  TemporaryFolder folder_;
  Daemon daemon_{folder_};
  std::shared_ptr<grpc::Channel> channel_ =
      grpc::CreateChannel(daemon_.address(), grpc::InsecureChannelCredentials());
};

TEST_F(Protocol, RefusesARequestThatIsCutAnywhere) {
  const std::string request = SmallRequest().SerializeAsString();
  for (size_t size = 0; size < request.size(); ++size) {
    EXPECT_THAT(Call(kCompile, request.substr(0, size)), IsError(StatusCode::kInvalidArgument, ""));
  }
  EXPECT_THAT(Call(kCompile, request.substr(0, 9)),
              IsError(StatusCode::kInvalidArgument, "cut short"));
  EXPECT_THAT(
      Call("/stencild.v1.Daemon/FetchArtifact", "\xff"),
      IsError(StatusCode::kInvalidArgument, "not a valid stencild.v1.FetchArtifactRequest"));
  EXPECT_OK(Call(kCompile, request));
}

TEST_F(Protocol, NamesTheNodeOfACycle) {
  v1::CompileRequest request = SmallRequest();
  auto& nodes = *request.mutable_program()->mutable_nodes();
  int id = 0;
  while (nodes[id].kind() != v1::Node::APPLY) ++id;
  nodes[id].set_operands(0, id);
  EXPECT_THAT(Call(kCompile, request.SerializeAsString()),
              IsError(StatusCode::kInvalidArgument, "node " + std::to_string(id)));
}

TEST_F(Protocol, KeepsTheCodeOfAnErrorThatQuotesALongName) {
  v1::CompileRequest request = SmallRequest();
  request.mutable_variant()->set_backend(std::string(100'000, '%'));
  EXPECT_THAT(Call(kCompile, request.SerializeAsString()),
              IsError(StatusCode::kInvalidArgument, ""));
}

TEST_F(Protocol, RefusesAnOversizeRequest) {
  v1::CompileRequest request = SmallRequest();
  request.mutable_program()->mutable_name()->resize(kMaxRequestBytes, 'x');
  EXPECT_THAT(daemon_.Connect()->Compile(request.program(), request.variant()),
              IsError(StatusCode::kInvalidArgument, "the limit is 134217728"));
  EXPECT_THAT(Call(kCompile, request.SerializeAsString()).status().ToString(),
              HasSubstr("134217728"));
}

TEST(RequestLimit, HasRoomForTheLargestProgram) {
  v1::Program program;
  v1::Node& node = *program.add_nodes();
  node.set_kind(v1::Node::SCAN_RESULT);
  for (int i = 0; i < 4; ++i) node.add_operands(ir::kMaxNodes);
  node.set_type(v1::SCALAR_TYPE_F64);
  node.set_op(v1::OPERATOR_ATANH);
  node.set_parameter(kMaxParameters);
  node.set_dimension(kMaxDimensions);
  node.set_source_dimension(kMaxDimensions);
  node.set_index(kUnbounded);
  node.set_bits(1);
  node.set_backward(true);
  v1::Location& location = *program.add_locations();
  location.set_file(ir::kMaxNodes);
  location.set_line(ir::kMaxNodes);
  location.set_column(ir::kMaxNodes);
  EXPECT_LT(program.ByteSizeLong() * ir::kMaxNodes, kMaxRequestBytes * 0.6);
}

TEST_F(Protocol, CarriesAProgramAndAnArtifactBeyondGrpcsDefaultLimit) {
  v1::CompileRequest request = SmallRequest();
  v1::Program& program = *request.mutable_program();
  v1::Assignment& assignment =
      *program.mutable_statements(0)->mutable_assign()->mutable_assignments(0);
  v1::Node sum = program.nodes(assignment.value());
  while (program.nodes_size() < 350'000) {
    sum.set_operands(0, assignment.value());
    sum.set_operands(1, assignment.value());
    assignment.set_value(program.nodes_size());
    *program.add_nodes() = sum;
  }
  program.clear_locations();
  const auto connection = daemon_.Connect();
  const CompileReceipt receipt = Unwrap(connection->Compile(program, request.variant()));
  EXPECT_GT(Unwrap(connection->Fetch(receipt.digest)).size(), 4 << 20);
}

TEST_F(Protocol, AnswersTheOthersWhenTheFirstClientCancels) {
  const pid_t worker = daemon_.FreezeWorker();
  const auto connection = daemon_.Connect();
  const auto await_misses = [&](int count) {
    EXPECT_TRUE(Eventually([&] { return Unwrap(connection->Statistics()).misses == count; }));
  };
  grpc::ClientContext context;
  auto first = std::async(std::launch::async, [&] {
    v1::CompileResponse response;
    return v1::Daemon::NewStub(channel_)->Compile(&context, SmallRequest(), &response);
  });
  await_misses(1);
  auto second = std::async(std::launch::async, [&] { return CompileNumbered(*connection, 1); });
  await_misses(2);
  context.TryCancel();
  EXPECT_EQ(first.get().error_code(), grpc::CANCELLED);
  kill(worker, SIGCONT);
  EXPECT_OK(second.get());
  EXPECT_EQ(Unwrap(connection->Statistics()).compilations, 1);
}

TEST_F(Protocol, OffersReflectionAndHealthThatShowsDraining) {
  // Debian ships no stubs for these two, so their messages are spelled out.
  const std::string list_services = "\x3a\x00"s;
  EXPECT_THAT(
      Unwrap(Call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", list_services)),
      HasSubstr("stencild.v1.Daemon"));
  const std::string describe_jobs = "\x22\x10stencild.v1.Jobs";
  EXPECT_THAT(
      Unwrap(Call("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", describe_jobs)),
      HasSubstr("SubmitJobRequest"));
  const auto health = [&] { return Unwrap(Call("/grpc.health.v1.Health/Check", "")); };
  const std::string serving = "\x08\x01";
  const std::string not_serving = "\x08\x02";
  EXPECT_EQ(health(), serving);

  const pid_t worker = daemon_.FreezeWorker();
  const auto connection = daemon_.Connect();
  auto work = std::async(std::launch::async, [&] { return CompileNumbered(*connection, 1); });
  EXPECT_TRUE(Eventually([&] { return Unwrap(connection->Statistics()).running == 1; }));
  kill(daemon_.id(), SIGTERM);
  EXPECT_TRUE(Eventually([&] { return health() == not_serving; }));
  kill(worker, SIGCONT);
  EXPECT_OK(work.get());
}

}  // namespace
}  // namespace stencild
