// The types in which the cache describes its contents.

#ifndef STENCILD_CACHE_ENTRY_H_
#define STENCILD_CACHE_ENTRY_H_

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace stencild::cache {

struct Entry {
  std::string key;
  // The SHA-256 of the blob, and its size.
  std::string digest;
  int64_t size = 0;
  // A human-readable description.
  std::string label;
  absl::Time last_use;
};

struct Usage {
  int64_t entries = 0;
  // The size of the database, without its write-ahead log.
  int64_t bytes = 0;
};

struct Verification {
  int64_t intact = 0;
  int64_t damaged = 0;
  // If not empty, describes damage to the database itself, which has been replaced with an empty
  // one.
  std::string database_damage;
};

}  // namespace stencild::cache

#endif  // STENCILD_CACHE_ENTRY_H_
