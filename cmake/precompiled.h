// The libraries' headers that most of our files need. Parsing them takes longer than compiling the
// average file, so GCC does it once. No file may rely on this: `make lint` reads each without it.

#include <google/protobuf/extension_set.h>
#include <google/protobuf/generated_message_util.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"

// Only tests are built without optimisation.
#ifndef __OPTIMIZE__
#include "gmock/gmock.h"
#endif
