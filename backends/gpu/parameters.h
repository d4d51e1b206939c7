#ifndef STENCILD_BACKENDS_GPU_PARAMETERS_H_
#define STENCILD_BACKENDS_GPU_PARAMETERS_H_

#include <map>
#include <string>
#include <tuple>

#include "stencild/base/scalar.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::backends::gpu {

// Collects the members of the struct that a kernel takes. A member is added when the emitter first
// asks for it. For example, Address(2) returns "p.address2", declares `f64* address2;`, and tells
// the runtime through the plan where in the struct to put that address.
class Parameters {
 public:
  using Entry = v1::Plan::Grid::Parameter;

  Parameters(const v1::Plan& plan, bool wide_offsets, int most_bytes)
      : plan_(plan), wide_offsets_(wide_offsets), most_bytes_(most_bytes) {}

  // Each of these returns an expression for one member. The struct is called `p` in it.
  std::string Address(int buffer);
  std::string Partials(ScalarType type);
  std::string Formula(int formula, ScalarType type);
  // `kind` is ORIGIN, LAST or STRIDE. The member has the type `Offset`.
  std::string OfBuffer(Entry::Kind kind, int buffer, int axis = 0);
  // `kind` is any of the remaining ones. The member has the type i64.
  std::string Count(Entry::Kind kind, int loop = 0);

  // Call the remaining methods only after all members have been added.
  std::string Declaration(const std::string& name) const;
  void Describe(v1::Plan::Grid& grid) const;
  // Returns whether the struct is too large to pass by value, so that the kernel takes its address.
  bool IsTooLarge() const;

 private:
  struct Member {
    std::string type;
    std::string name;
  };
  // A member's size, kind, id and axis. The members are sorted from the largest size, so that the
  // struct has no padding.
  using Key = std::tuple<int, Entry::Kind, int, int>;

  std::string Add(const Key& key, std::string type);

  const v1::Plan& plan_;
  bool wide_offsets_;
  int most_bytes_;
  std::map<Key, Member, std::greater<>> members_;
};

}  // namespace stencild::backends::gpu

#endif  // STENCILD_BACKENDS_GPU_PARAMETERS_H_
