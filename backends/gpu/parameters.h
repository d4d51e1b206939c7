#ifndef STENCILD_BACKENDS_GPU_PARAMETERS_H_
#define STENCILD_BACKENDS_GPU_PARAMETERS_H_

#include <map>
#include <string>
#include <tuple>

#include "stencild/base/scalar.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

// The struct that a kernel takes. It has a member for each number that the kernel's text asks for.
class Parameters {
 public:
  using Entry = v1::Plan::Grid::Parameter;

  Parameters(const v1::Plan& plan, bool wide_offsets, int most_bytes)
      : plan_(plan), wide_offsets_(wide_offsets), most_bytes_(most_bytes) {}

  // Each gives an expression, in which the struct is called `p`.
  std::string Address(int buffer);
  std::string Partials(ScalarType type);
  std::string Formula(int formula, ScalarType type);
  // ORIGIN, LAST or STRIDE, as an `Offset`.
  std::string OfBuffer(Entry::Kind kind, int buffer, int axis = 0);
  // Any other kind, as an i64.
  std::string Count(Entry::Kind kind, int loop = 0);

  // The rest holds once the text is complete.
  std::string Declaration(const std::string& name) const;
  void Describe(v1::Plan::Grid& grid) const;
  // Whether the kernel must take its address instead.
  bool IsTooLarge() const;

 private:
  struct Member {
    std::string type;
    std::string name;
  };
  // The size, the kind, the id and the axis. From the largest size, so that there is no padding.
  using Key = std::tuple<int, Entry::Kind, int, int>;

  std::string Add(const Key& key, std::string type);

  const v1::Plan& plan_;
  bool wide_offsets_;
  int most_bytes_;
  std::map<Key, Member, std::greater<>> members_;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_PARAMETERS_H_
