// Some arrays have state beside their memory that neither the buffer protocol nor DLPack reports:
// NumPy's masks, and PyTorch's lazy negation and its records for gradients.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_HIDDEN_STATE_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_HIDDEN_STATE_H_

#include "absl/status/status.h"
#include "nanobind/nanobind.h"

namespace stencild::python {

// Fails if the memory of `array` alone does not give its values.
absl::Status RefuseHiddenState(nanobind::handle array);

// If `array` is a PyTorch tensor, tells PyTorch that it is being written. A later backward() that
// needs its old values then fails, as it does after PyTorch's own operations in place.
void NoteWrite(nanobind::handle array);

// Returns whether `array` is a PyTorch tensor. This never imports PyTorch.
bool IsTorchTensor(nanobind::handle array);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_HIDDEN_STATE_H_
