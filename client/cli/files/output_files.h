// Writes a set of output files so that a failure leaves none of them half written.

#ifndef STENCILD_CLIENT_CLI_FILES_OUTPUT_FILES_H_
#define STENCILD_CLIENT_CLI_FILES_OUTPUT_FILES_H_

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/os/file.h"

namespace stencild::cli {

struct OutputFile {
  std::string path;
  // The contents of the file are `header` followed by `body`.
  std::string header;
  absl::string_view body;
  // If this is set, it is called to fill the new, empty file, and `header` and `body` are not used.
  std::function<absl::Status(const FileDescriptor&)> write;
};

// Checks for most of the errors that WriteWhole() could meet, without writing anything.
absl::Status CheckWritable(absl::Span<const OutputFile> files);

// Writes each file under a temporary name, as a draft, and renames the drafts once all are
// complete. A device or a pipe cannot be replaced, so it is written directly, just before the
// renaming.
absl::Status WriteWhole(absl::Span<const OutputFile> files);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_OUTPUT_FILES_H_
