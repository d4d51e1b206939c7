// OpenMP in the child of a fork().
//
// libgomp keeps a pool of threads for each thread that starts parallel regions. fork() copies the
// record of the forking thread's pool but not its threads, so the child's next region would wait
// for them forever. Any library of the parent may have made that pool, and libgomp cannot be asked
// about it. A thread that the child creates gets a new pool.

#ifndef STENCILD_RUNTIME_CPU_FORKED_THREAD_H_
#define STENCILD_RUNTIME_CPU_FORKED_THREAD_H_

#include "absl/functional/function_ref.h"

namespace stencild::runtime::cpu {

// Runs `region` and waits for it. It runs on the calling thread, unless that one came through a
// fork(), in which case it runs on a thread that was created in this process.
void RunWhereOpenMpWorks(absl::FunctionRef<void()> region);

}  // namespace stencild::runtime::cpu

#endif  // STENCILD_RUNTIME_CPU_FORKED_THREAD_H_
