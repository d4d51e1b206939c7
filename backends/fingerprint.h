#ifndef STENCILD_BACKENDS_FINGERPRINT_H_
#define STENCILD_BACKENDS_FINGERPRINT_H_

namespace stencild::backends {

// Returns a digest of all the project's files that the compiler is built from. It is part of every
// cache key. cmake/fingerprint.cmake generates the definition.
const char* CompilerFingerprint();

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_FINGERPRINT_H_
