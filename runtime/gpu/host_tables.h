#ifndef STENCILD_RUNTIME_GPU_HOST_TABLES_H_
#define STENCILD_RUNTIME_GPU_HOST_TABLES_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/gpu/device.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/base/stream.h"

namespace stencild::runtime {

// The arguments of a call, in which each table is replaced by a copy on the host. The region
// analysis reads their entries, to size temporaries and to refuse a neighbour that lies outside its
// field.
struct HostTables {
  std::vector<Argument> arguments;
  std::vector<std::shared_ptr<const std::vector<char>>> copies;
};

// Copies the tables from `device`. This waits for `stream`, unless every table has a `contents_id`
// and its copy is still cached. Thread-safe.
absl::StatusOr<HostTables> DownloadTables(const GpuDevice& device, const Signature& signature,
                                          absl::Span<const Argument> arguments, Stream stream);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_HOST_TABLES_H_
