#include "server/order.h"

#include "absl/strings/escaping.h"
#include "backends/compilation.h"
#include "base/status.h"

namespace stencild::server {

absl::StatusOr<Order> MakeOrder(std::unique_ptr<v1::CompileRequest> request) {
  if (!request->has_program()) return Invalid("the request has no program");
  ASSIGN_OR_RETURN(const backends::Compilation compilation,
                   backends::Prepare(request->program(), request->variant()));
  const std::string& name = request->program().name();
  const bool is_presentable = !name.empty() && name.size() <= kMaxNameBytes;
  const v1::Variant& variant = compilation.variant;
  return Order{.key = compilation.key,
               .label = absl::StrCat(is_presentable ? absl::Utf8SafeCEscape(name) : "a program",
                                     " for ", variant.backend(),
                                     variant.target().empty() ? "" : " ", variant.target()),
               .request = request->SerializeAsString()};
}

absl::StatusOr<std::string> CompileOrder(const std::string& request) {
  v1::CompileRequest message;
  if (!message.ParseFromString(request)) return absl::InternalError("a worker's order is garbled");
  ASSIGN_OR_RETURN(const backends::Compilation compilation,
                   backends::Prepare(message.program(), message.variant()));
  return backends::Compile(compilation);
}

}  // namespace stencild::server
