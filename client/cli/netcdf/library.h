// Loads netCDF-C on first use. It depends on about forty other libraries, and linking it would
// double the start-up time of stencilctl.

#ifndef STENCILD_CLIENT_CLI_NETCDF_LIBRARY_H_
#define STENCILD_CLIENT_CLI_NETCDF_LIBRARY_H_

#include <dlfcn.h>
#include <netcdf.h>

#include "absl/status/status.h"

namespace stencild::cli::netcdf {

// The functions of netCDF-C that stencilctl uses, named without their prefix `nc_`.
struct Library {
  void* handle;

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define STENCILD_FIND(name) \
  decltype(&nc_##name) name = reinterpret_cast<decltype(&nc_##name)>(dlsym(handle, "nc_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  STENCILD_FIND(close);
  STENCILD_FIND(create);
  STENCILD_FIND(def_dim);
  STENCILD_FIND(def_var);
  STENCILD_FIND(def_var_fill);
  STENCILD_FIND(enddef);
  STENCILD_FIND(free_string);
  STENCILD_FIND(get_att);
  STENCILD_FIND(get_att_string);
  STENCILD_FIND(get_att_text);
  STENCILD_FIND(get_var_double);
  STENCILD_FIND(get_vara);
  STENCILD_FIND(inq_att);
  STENCILD_FIND(inq_attname);
  STENCILD_FIND(inq_dim);
  STENCILD_FIND(inq_dimid);
  STENCILD_FIND(inq_dimlen);
  STENCILD_FIND(inq_dimname);
  STENCILD_FIND(inq_format);
  STENCILD_FIND(inq_grp_full_ncid);
  STENCILD_FIND(inq_grps);
  STENCILD_FIND(inq_natts);
  STENCILD_FIND(inq_ndims);
  STENCILD_FIND(inq_nvars);
  STENCILD_FIND(inq_type);
  STENCILD_FIND(inq_var);
  STENCILD_FIND(inq_var_endian);
  STENCILD_FIND(inq_var_fill);
  STENCILD_FIND(inq_vardimid);
  STENCILD_FIND(inq_varid);
  STENCILD_FIND(open);
  STENCILD_FIND(put_att);
  STENCILD_FIND(put_att_text);
  STENCILD_FIND(put_var);
  STENCILD_FIND(put_var_double);
  STENCILD_FIND(redef);
  STENCILD_FIND(strerror);
#undef STENCILD_FIND
};

// Loads the library, unless an earlier call has done so.
absl::Status LoadLibrary();

// Returns the loaded library.
//
// Requires: LoadLibrary() has succeeded.
const Library& Nc();

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_LIBRARY_H_
