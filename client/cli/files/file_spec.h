#ifndef STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_
#define STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_

#include <string>

namespace stencild::cli {

// Where an array is kept: a .npy file, or a variable of a NetCDF file.
struct FileSpec {
  // Takes FILE, or FILE:VARIABLE. A file is NetCDF if its name or its first bytes say so.
  static FileSpec Parse(const std::string& text);

  bool empty() const { return path.empty(); }

  std::string path;
  bool is_netcdf = false;
  // Empty for the one that is named like the parameter.
  std::string variable;
};

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_FILES_FILE_SPEC_H_
