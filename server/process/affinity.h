// Restores the CPU affinity that the daemon was started with.

#ifndef STENCILD_SERVER_PROCESS_AFFINITY_H_
#define STENCILD_SERVER_PROCESS_AFFINITY_H_

namespace stencild::server {

// If OMP_PROC_BIND or OMP_PLACES is set, libgomp pins the main thread to one OpenMP place before
// main() runs, and all threads and workers would inherit that. This function lets the calling
// thread run on all places again.
void UndoOpenMpBinding();

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_AFFINITY_H_
