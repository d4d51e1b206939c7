#include "tests/fuzz/properties.h"

#include <cstdlib>
#include <iostream>

#include "compiler/compile.h"
#include "ir/canonical.h"
#include "ir/proto.h"
#include "stencild/ir/parser.h"
#include "stencild/ir/printer.h"

namespace stencild::fuzz {
namespace {

void Require(bool holds, absl::string_view property, const absl::Status& status) {
  if (holds) return;
  std::cerr << "broken: " << property << '\n' << status << '\n';
  std::abort();
}

void RequireOkOrClearRefusal(const absl::Status& status) {
  Require(status.ok() || (absl::IsInvalidArgument(status) && !status.message().empty()),
          "a refusal is INVALID_ARGUMENT and gives a cause", status);
}

}  // namespace

void CheckProperties(const absl::StatusOr<ir::Program>& program) {
  RequireOkOrClearRefusal(program.status());
  if (!program.ok()) return;
  for (const auto& copy : {ir::Parse(ir::Print(*program)), ir::FromProto(ir::ToProto(*program))}) {
    Require(copy.ok() && ir::Encode(*copy) == ir::Encode(*program), ir::Print(*program),
            copy.status());
  }
  for (const bool check_reads : {false, true}) {
    RequireOkOrClearRefusal(
        compiler::Compile(*program,
                          {DefaultLayout(program->signature, Contiguous::kVertical), check_reads})
            .status());
  }
}

}  // namespace stencild::fuzz
