/* stencild's C API: loads a stencil from the daemon's cache, and calls it on the caller's arrays.
 * docs/guides/embedding.md has examples. Link with -lstencild.
 *
 * Each function that returns an int returns 0 on success. Otherwise it returns a gRPC status code,
 * and stencild_error() returns the message. Two threads must not use one stencil at once. */

#ifndef STENCILD_CLIENT_C_STENCILD_H_
#define STENCILD_CLIENT_C_STENCILD_H_

/* NOLINTBEGIN(readability-identifier-naming,modernize-*): this is C. */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct stencild_stencil stencild_stencil;

/* The types of scalars and of array elements. */
enum {
  STENCILD_BOOL = 1,
  STENCILD_I8,
  STENCILD_I16,
  STENCILD_I32,
  STENCILD_I64,
  STENCILD_U8,
  STENCILD_U16,
  STENCILD_U32,
  STENCILD_U64,
  STENCILD_F32,
  STENCILD_F64
};

/* The layouts for stencild_load(), which say which dimension of the arrays will be contiguous. If
 * the arrays turn out to have another layout, that is compiled when it is first run. */
enum { STENCILD_USUAL_LAYOUT = 0, STENCILD_VERTICAL, STENCILD_HORIZONTAL };

/* One axis of an array. It holds the indices from `start` to `start + size - 1`. */
typedef struct {
  int64_t start;
  int64_t size;
  /* The distance between consecutive indices, in elements. */
  int64_t stride;
} stencild_axis;

/* Loads a .stencil file, which the daemon compiles or finds in its cache. `backend` is "cpu",
 * "cuda", "sycl" or "reference". As for every client, environment variables select the daemon.
 * Release the result with stencild_free(). */
int stencild_load(const char* path, const char* backend, int layout, stencild_stencil** stencil);

/* Like stencild_load(), but chooses the type that the file calls `real`. It must be STENCILD_F32 or
 * STENCILD_F64. stencild_load() chooses the latter. */
int stencild_load_real(const char* path, const char* backend, int layout, int real,
                       stencild_stencil** stencil);

/* Sets a scalar parameter to a copy of `*value`. */
int stencild_set(stencild_stencil* stencil, const char* name, int type, const void* value);

/* Binds a field or a table to the caller's memory, which must stay valid while the stencil runs on
 * it. `data` points to the element whose index is `start` on every axis. The axes are in the order
 * in which the parameter declares its dimensions. A local dimension counts from 0, whatever its
 * `start`. */
int stencild_bind(stencild_stencil* stencil, const char* name, int type, void* data, int rank,
                  const stencild_axis* axes);

/* Runs the stencil with the arguments that were most recently set and bound. If they do not fit the
 * program, the call fails before anything is written. `stream` is null, a cudaStream_t, or the
 * address of an in-order sycl::queue. The kernels may still be running on it when the call
 * returns. */
int stencild_run(stencild_stencil* stencil, void* stream);

/* Releases a stencil. `stencil` may be null. */
void stencild_free(stencild_stencil* stencil);

/* Returns the message of this thread's most recent failure. It is valid until the next failure on
 * this thread. */
const char* stencild_error(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(readability-identifier-naming,modernize-*) */

#endif /* STENCILD_CLIENT_C_STENCILD_H_ */
