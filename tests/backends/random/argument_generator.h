#ifndef STENCILD_TESTS_BACKENDS_RANDOM_ARGUMENT_GENERATOR_H_
#define STENCILD_TESTS_BACKENDS_RANDOM_ARGUMENT_GENERATOR_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "stencild/base/array.h"
#include "stencild/ir/program.h"
#include "tests/backends/random/dice.h"

namespace stencild::random {

// Whether they are equal, both NaN, or floats no more than `ulps` steps apart.
bool Agree(Scalar a, Scalar b, int ulps);

// Memory that touches an inaccessible page, and has another within a page of its other end.
class GuardedMemory {
 public:
  GuardedMemory(size_t bytes, bool flush_with_end);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  char* data() const { return data_; }

 private:
  size_t mapped_;
  char* mapping_;
  char* data_;
};

// Arguments for a RandomProgram(), in any layout, with any origins, and with some of them sharing
// memory. Equal dice give equal arguments.
class RandomArguments {
 public:
  // With `points`, the domain grows until some value of the program has about that many.
  RandomArguments(const ir::Program& program, Dice dice, int points = 0);

  const std::vector<Argument>& values() const { return arguments_; }

  // How the contents differ from those of `expected`, gaps between elements included. Empty if
  // they do not. Unless `is_exact`, the results of math functions may differ a little.
  std::string Differences(const RandomArguments& expected, bool is_exact = false) const;

 private:
  struct Allocation {
    std::string name;
    ScalarType type;
    int64_t elements;
    std::unique_ptr<GuardedMemory> memory;

    Scalar at(int64_t i) const { return Scalar::Load(type, memory->data() + i * SizeOf(type)); }
  };

  void GrowDomain(const ir::Program& program, int points);
  Argument Make(ParameterId id);
  std::optional<Array> Alias(ParameterId id);
  Array Allocate(const Parameter& parameter);
  Scalar Element(const Parameter& parameter);

  const Signature& signature_;
  Dice dice_;
  // By dimension.
  std::vector<Interval> domain_;
  // The kind of dimension that most arrays have contiguous.
  DimensionKind contiguous_;
  int odd_layout_percent_;
  std::vector<Allocation> allocations_;
  std::vector<Argument> arguments_;
};

}  // namespace stencild::random

#endif  // STENCILD_TESTS_BACKENDS_RANDOM_ARGUMENT_GENERATOR_H_
