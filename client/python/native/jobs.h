#ifndef STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Adds stencild._native.Jobs. It answers with dictionaries, of which stencild.jobs makes records.
void BindJobs(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_
