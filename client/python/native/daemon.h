#ifndef STENCILD_CLIENT_PYTHON_NATIVE_DAEMON_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_DAEMON_H_

#include <nanobind/nanobind.h>

#include <memory>

#include "stencild/client/connection.h"
#include "stencild/client/stencil.h"

namespace stencild::python {

// This is stencild._native.Daemon. It wraps the shared_ptr, because one that nanobind made would
// take the GIL when a stencil releases it.
struct Daemon {
  std::shared_ptr<Connection> connection;
};

// Requires: `options` is a stencild.Options.
CompileOptions ToCompileOptions(nanobind::handle options);

void BindDaemon(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_DAEMON_H_
