#ifndef STENCILD_BACKENDS_FINGERPRINT_H_
#define STENCILD_BACKENDS_FINGERPRINT_H_

namespace stencild::backends {

// A digest of the compiler's own sources. The build generates the definition.
const char* CompilerFingerprint();

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_FINGERPRINT_H_
