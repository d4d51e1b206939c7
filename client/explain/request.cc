#include "client/explain/request.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/status.h"
#include "client/variant.h"
#include "ir/proto.h"
#include "runtime/executable.h"

namespace stencild::explain {

absl::StatusOr<Explanation> FetchExplanation(Connection& connection, const ir::Program& program,
                                             const CompileOptions& options, const Sizes& sizes) {
  ASSIGN_OR_RETURN(const CompileReceipt receipt, CompileOnly(connection, program, options));
  ASSIGN_OR_RETURN(const std::string bytes, connection.Fetch(receipt.digest));
  ASSIGN_OR_RETURN(const v1::Artifact artifact, runtime::ParseArtifact(bytes));
  return Explain(program, artifact, sizes);
}

absl::StatusOr<std::string> FetchStage(Connection& connection, const ir::Program& program,
                                       const CompileOptions& options, const std::string& stage) {
  // An empty name would request the artifact itself, and a name that is not UTF-8 could not be
  // sent.
  if (stage.empty() || !std::ranges::all_of(stage, absl::ascii_isprint)) {
    return Invalid("'", absl::CEscape(stage), "' is not the name of a stage; the first is 'input'");
  }
  ASSIGN_OR_RETURN(const v1::Variant variant, ToVariant(options, program.signature));
  ASSIGN_OR_RETURN(const CompileReceipt receipt,
                   connection.Compile(ir::ToProto(program), variant, stage));
  return connection.Fetch(receipt.digest);
}

}  // namespace stencild::explain
