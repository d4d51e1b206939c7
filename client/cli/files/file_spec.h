// Parses the FILE or FILE:VARIABLE with which a flag names an array in a file.

#ifndef STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_
#define STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_

#include <string>

namespace stencild::cli {

// The location of an array: a .npy file, or a variable of a NetCDF file.
struct FileSpec {
  // Parses FILE or FILE:VARIABLE. A file counts as NetCDF if its name or its first bytes say so.
  static FileSpec Parse(const std::string& text);

  bool empty() const { return path.empty(); }

  std::string path;
  bool is_netcdf = false;
  // If this is empty, the variable has the name of the parameter.
  std::string variable;
};

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_
