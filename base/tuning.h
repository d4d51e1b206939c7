// The choices of a schedule that can be tuned by measuring. None of them changes a result's bits.
//
// As text, a tuning lists the knobs that are not zero, such as "fusion=-1,registers=2".

#ifndef STENCILD_BASE_TUNING_H_
#define STENCILD_BASE_TUNING_H_

#include <initializer_list>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild {

// The text of the tuning in which every knob is zero.
inline constexpr absl::string_view kDefaultTuning = "default";

// A knob that is zero leaves the choice to the compiler.
struct Tuning {
  // A temporary is taken to cost 2^fusion times as much, so a higher number recomputes more.
  int fusion = 0;

  // These are for CPUs.

  // The vector registers that a loop fills at once.
  int registers = 0;
  // How many columns ahead to prefetch, or -1 for no prefetches.
  int prefetch = 0;
  // With -1, no output bypasses the cache.
  int streaming = 0;
  // Tiles have 2^tile times as many columns.
  int tile = 0;
  // A kernel that gathers along contiguous columns takes 2^levels times as many levels at once.
  int levels = 0;
  // With 1, a sweep uses the processor's gather instruction for dynamic offsets, instead of a load
  // for each lane. With 2, it does so for all gathers.
  int gather = 0;

  // These are for GPUs.

  // The warps of a work group, unless the variant gives its extents.
  int warps = 0;
  // The points that a thread takes along an outer loop, if they fit its registers.
  int points = 0;

  bool operator==(const Tuning&) const = default;
};

enum class Hardware { kCpu, kGpu, kAny };

struct Knob {
  absl::string_view name;
  int Tuning::* member;
  Hardware hardware;
  // The values other than zero that it may have.
  std::initializer_list<int> values;

  bool Suits(Hardware other) const { return hardware == Hardware::kAny || hardware == other; }
};

// A search tries them in this order, so those that gain most often come first.
inline constexpr Knob kKnobs[] = {
    {"registers", &Tuning::registers, Hardware::kCpu, {1, 2, 4}},
    {"prefetch", &Tuning::prefetch, Hardware::kCpu, {-1, 2, 8}},
    {"points", &Tuning::points, Hardware::kGpu, {1, 2, 4, 8}},
    {"warps", &Tuning::warps, Hardware::kGpu, {1, 4, 8}},
    {"fusion", &Tuning::fusion, Hardware::kAny, {-2, -1, 1, 2}},
    {"streaming", &Tuning::streaming, Hardware::kCpu, {-1}},
    {"gather", &Tuning::gather, Hardware::kCpu, {1, 2}},
    {"tile", &Tuning::tile, Hardware::kCpu, {-2, -1, 1, 2}},
    {"levels", &Tuning::levels, Hardware::kCpu, {-2, -1, 1, 2}},
};

// Accepts only the knobs for `hardware`, or any knob with kAny. An empty text is the default.
absl::StatusOr<Tuning> ParseTuning(absl::string_view text, Hardware hardware = Hardware::kAny);
std::string ToString(const Tuning& tuning);

// Returns `value` times 2^exponent, and at least 1.
int ScaledBy(int value, int exponent);

}  // namespace stencild

#endif  // STENCILD_BASE_TUNING_H_
