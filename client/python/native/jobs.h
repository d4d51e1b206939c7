#ifndef STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Adds stencild._native.Jobs. Its methods return dictionaries, which stencild.jobs turns into
// dataclasses.
void BindJobs(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_JOBS_H_
