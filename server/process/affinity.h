#ifndef STENCILD_SERVER_PROCESS_AFFINITY_H_
#define STENCILD_SERVER_PROCESS_AFFINITY_H_

namespace stencild::server {

// With OMP_PROC_BIND or OMP_PLACES, libgomp pins the first thread to one place before main(). All
// threads and workers would inherit that one place. This gives the thread all places back.
void UndoOpenMpBinding();

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_AFFINITY_H_
