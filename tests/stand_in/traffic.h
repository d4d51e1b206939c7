// Counts the bytes that each launch moves, for a GPU whose cache holds everything during a launch
// and nothing between launches. Memory moves in sectors of 32 bytes, so a launch moves each
// distinct sector that it loads, and each that it stores.

#ifndef STENCILD_TESTS_STAND_IN_TRAFFIC_H_
#define STENCILD_TESTS_STAND_IN_TRAFFIC_H_

namespace stencild::stand_in {

// Records an access of the running launch. Its own stack and parameters do not count.
void NoteAccess(unsigned long address, bool is_store);

// Adds the launch's bytes to the counts "loaded_bytes" and "stored_bytes", and forgets its sectors.
void FinishCounting();

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_TRAFFIC_H_
