/* stencild's C API: loads a stencil from the daemon's cache, and calls it on the caller's arrays.
 * docs/embedding.md has examples. Link with -lstencild.
 *
 * Each function that returns an int returns 0 on success. Otherwise it returns a status code of
 * gRPC, and stencild_error() says more. One stencil must not be used by two threads at once. */

#ifndef STENCILD_CLIENT_C_STENCILD_H_
#define STENCILD_CLIENT_C_STENCILD_H_

/* NOLINTBEGIN(readability-identifier-naming,modernize-*): this is C. */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct stencild_stencil stencild_stencil;

/* The types of elements. */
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

/* Which dimension the arrays will have contiguous. Any other layout is compiled when it is met. */
enum { STENCILD_USUAL_LAYOUT = 0, STENCILD_VERTICAL, STENCILD_HORIZONTAL };

/* One axis of an array. It holds the indices from `start` to `start + size - 1`. */
typedef struct {
  int64_t start;
  int64_t size;
  /* In elements. */
  int64_t stride;
} stencild_axis;

/* Has the daemon compile a .stencil file, or find it in its cache. `backend` is "cpu", "cuda",
 * "sycl" or "reference". The environment names the daemon, as for every client. */
int stencild_load(const char* path, const char* backend, int layout, stencild_stencil** stencil);

/* Copies the value of a scalar parameter. */
int stencild_set(stencild_stencil* stencil, const char* name, int type, const void* value);

/* Makes a field or a table refer to memory, which must stay in place while the stencil is run on
 * it. `data` is the element at the start of every axis, and the axes come in the order in which the
 * parameter declares its dimensions. A local dimension counts from 0, whatever its `start`. */
int stencild_bind(stencild_stencil* stencil, const char* name, int type, void* data, int rank,
                  const stencild_axis* axes);

/* Runs with the latest of what has been set and bound. Arguments that do not fit are refused before
 * anything is written. `stream` is a cudaStream_t or the address of an in-order sycl::queue, and
 * the kernels may still be running on it afterwards. It may be null. */
int stencild_run(stencild_stencil* stencil, void* stream);

/* `stencil` may be null. */
void stencild_free(stencild_stencil* stencil);

/* The text of this thread's last failure, which lasts until its next. */
const char* stencild_error(void);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(readability-identifier-naming,modernize-*) */

#endif /* STENCILD_CLIENT_C_STENCILD_H_ */
