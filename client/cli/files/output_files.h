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
  // The file holds the one, then the other.
  std::string header;
  absl::string_view body;
  // If present, this fills the new and empty file instead.
  std::function<absl::Status(const FileDescriptor&)> write;
};

// Finds most of what would keep WriteWhole() from its work, and writes nothing.
absl::Status CheckWritable(absl::Span<const OutputFile> files);

// Each file is written under another name, and none takes its own before all are complete. A
// device or a pipe cannot be replaced, so it is written directly, just before that.
absl::Status WriteWhole(absl::Span<const OutputFile> files);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_OUTPUT_FILES_H_
