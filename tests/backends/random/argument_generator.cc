#include "tests/backends/random/argument_generator.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <numeric>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/values/arithmetic.h"
#include "tests/backends/random/program_generator.h"

namespace stencild::random {
namespace {

// glibc promises its vector functions within 4 units in the last place of the true value, and
// documents up to 9 for its scalar ones.
constexpr int kLibraryUlps = 13;

bool HasHalo(const Dimension& dimension) { return dimension.size == 0 && !dimension.periodic; }

}  // namespace

bool Agree(Scalar a, Scalar b, int ulps) {
  if (a == b || !IsFloat(a.type())) return a == b;
  const auto x = Cast(a, ScalarType::kF64).get<double>();
  const auto y = Cast(b, ScalarType::kF64).get<double>();
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
  return std::max(a.bits(), b.bits()) - std::min(a.bits(), b.bits()) <= ulps;
}

GuardedMemory::GuardedMemory(size_t bytes, bool flush_with_end) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = (bytes + page - 1) / page * page;
  mapped_ = usable + 2 * page;
  mapping_ =
      static_cast<char*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mapping_ == MAP_FAILED || mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE) != 0) {
    throw std::bad_alloc();
  }
  data_ = mapping_ + page + (flush_with_end ? usable - bytes : 0);
}

GuardedMemory::~GuardedMemory() { munmap(mapping_, mapped_); }

RandomArguments::RandomArguments(const ir::Program& program, Dice dice, int points)
    : signature_(program.signature),
      dice_(dice),
      contiguous_(dice_.Pick({DimensionKind::kVertical, DimensionKind::kHorizontal})),
      odd_layout_percent_(dice_.Pick({0, 0, 20, 100})) {
  for (const Dimension& dimension : signature_.dimensions) {
    const int start = dimension.size != 0 ? 0 : dice_.Pick({0, 0, 0, -2, 1, -40, 700});
    const int size = dice_.Percent(12) ? dice_.Between(0, 2) : dice_.Between(3, 13);
    domain_.push_back({start, start + (dimension.size != 0 ? dimension.size : size)});
  }
  // Slices take index 0, which most programs should find.
  if (dice_.Percent(75)) {
    for (Interval& range : domain_)
      range = range.Shifted(std::clamp<int64_t>(range.start, -2, 1) - range.start);
  }
  if (points > 0) GrowDomain(program, points);
  for (ParameterId id = 0; id < signature_.parameters.size(); ++id) arguments_.push_back(Make(id));
}

void RandomArguments::GrowDomain(const ir::Program& program, int points) {
  std::set<ir::DimensionSet> shapes;
  for (const ir::Node& node : program.nodes) {
    const uint64_t reduced = node.kind == ir::NodeKind::kRangedReduce ? node.bits : 0;
    shapes.insert(node.dimensions | ir::DimensionSet::FromBits(reduced));
  }
  for (const ir::Statement& statement : program.statements) {
    for (const ir::Assignment& assignment : statement.assignments)
      shapes.insert(assignment.dimensions());
  }
  const auto is_large = [&](ir::DimensionSet shape) {
    int64_t count = 1;
    for (const DimensionId d : shape.ids()) count *= domain_[d].size();
    return count >= points;
  };
  // The limit keeps a table's entries within an i16.
  for (int turn = 0; turn < 400 && std::ranges::none_of(shapes, is_large); ++turn) {
    for (DimensionId d = 0; d < domain_.size(); ++d) {
      const DimensionKind kind = signature_.dimensions[d].kind;
      if (kind != DimensionKind::kLocal)
        domain_[d].stop += kind == DimensionKind::kHorizontal ? 7 : 1;
    }
  }
}

Argument RandomArguments::Make(ParameterId id) {
  const Parameter& parameter = signature_.parameters[id];
  if (parameter.kind != ParameterKind::kScalar) {
    const std::optional<Array> alias = dice_.Percent(25) ? Alias(id) : std::nullopt;
    return alias ? *alias : Allocate(parameter);
  }
  if (absl::EndsWith(parameter.name, "_start")) return static_cast<int32_t>(domain_[id / 2].start);
  if (absl::EndsWith(parameter.name, "_stop")) return static_cast<int32_t>(domain_[id / 2].stop);
  return Element(parameter);
}

// An earlier field's memory, perhaps under other indices.
std::optional<Array> RandomArguments::Alias(ParameterId id) {
  const Parameter& parameter = signature_.parameters[id];
  for (ParameterId other = 0; other < id && parameter.name != kInexactField; ++other) {
    const Parameter& earlier = signature_.parameters[other];
    if (earlier.kind != ParameterKind::kField || earlier.type != parameter.type ||
        earlier.dimensions != parameter.dimensions) {
      continue;
    }
    Array alias = std::get<Array>(arguments_[other]);
    for (int i = 0; i < alias.axes.size(); ++i) {
      const bool can_move = HasHalo(signature_.dimensions[parameter.dimensions[i]]);
      if (can_move && dice_.Percent(25)) alias.axes[i].start += dice_.Pick({-1, 1});
    }
    return alias;
  }
  return std::nullopt;
}

Array RandomArguments::Allocate(const Parameter& parameter) {
  Array array{.type = parameter.type};
  for (const DimensionId d : parameter.dimensions) {
    const auto halo = [&] {
      return !HasHalo(signature_.dimensions[d]) ? 0
             : dice_.Percent(4)                 ? dice_.Between(0, 1)
                                                : dice_.Between(3, 5);
    };
    const int64_t start = domain_[d].start - halo();
    array.axes.push_back({.start = start, .size = domain_[d].stop + halo() - start});
  }

  std::vector<int> innermost_first(array.axes.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  std::ranges::stable_partition(innermost_first, [&](int axis) {
    return signature_.dimensions[parameter.dimensions[axis]].kind == contiguous_;
  });
  const bool odd = dice_.Percent(odd_layout_percent_);
  for (int i = 0; odd && i < innermost_first.size(); ++i) {
    std::swap(innermost_first[i], innermost_first[dice_.Between(0, i)]);
  }
  int64_t elements = 1;
  int64_t first = 0;
  for (const int i : innermost_first) {
    Axis& axis = array.axes[i];
    axis.stride = elements * (odd ? dice_.Pick({1, 1, 1, 2, -1}) : 1);
    if (axis.stride < 0) first += (axis.size - 1) * elements;
    elements = std::abs(axis.stride) * axis.size;
  }

  const int size = SizeOf(parameter.type);
  auto memory = std::make_unique<GuardedMemory>(elements * size, dice_.Percent(50));
  for (int64_t i = 0; i < elements; ++i) Element(parameter).Store(memory->data() + i * size);
  array.data = memory->data() + (elements == 0 ? 0 : first * size);
  allocations_.push_back({parameter.name, parameter.type, elements, std::move(memory)});
  return array;
}

Scalar RandomArguments::Element(const Parameter& parameter) {
  if (parameter.kind != ParameterKind::kTable) return RandomScalar(dice_, parameter.type);
  if (parameter.skip_value && dice_.Percent(20)) return Cast(*parameter.skip_value, parameter.type);
  const Interval targets = domain_[parameter.target];
  const int count = std::max(1, static_cast<int>(targets.size()));
  return Cast(targets.start + dice_.Between(0, count - 1), parameter.type);
}

std::string RandomArguments::Differences(const RandomArguments& expected, bool is_exact) const {
  for (int i = 0; i < allocations_.size(); ++i) {
    const Allocation& mine = allocations_[i];
    for (int64_t at = 0; at < mine.elements; ++at) {
      const Scalar wanted = expected.allocations_[i].at(at);
      if (Agree(mine.at(at), wanted, mine.name == kInexactField && !is_exact ? kLibraryUlps : 0))
        continue;
      return absl::StrCat("element ", at, " of ", mine.name, " is ", mine.at(at).ToString(),
                          ", not ", wanted.ToString());
    }
  }
  return "";
}

}  // namespace stencild::random
