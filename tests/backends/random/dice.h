#ifndef STENCILD_TESTS_BACKENDS_RANDOM_DICE_H_
#define STENCILD_TESTS_BACKENDS_RANDOM_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <random>

namespace stencild::random {

// Gives the same numbers for a seed everywhere, which the standard distributions do not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // Both ends included.
  int Between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool Percent(int chance) { return Between(1, 100) <= chance; }

  template <typename Items>
  auto Pick(const Items& items) {
    return items.begin()[Between(0, static_cast<int>(items.size()) - 1)];
  }
  template <typename T>
  T Pick(std::initializer_list<T> items) {
    return Pick<std::initializer_list<T>>(items);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace stencild::random

#endif  // STENCILD_TESTS_BACKENDS_RANDOM_DICE_H_
