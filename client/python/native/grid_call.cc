#include "client/python/native/grid_call.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "client/python/native/arguments.h"
#include "client/python/native/call.h"
#include "runtime/view.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

bool IsSameArray(const Array& a, const Array& b) {
  return a.data == b.data && std::ranges::equal(a.axes, b.axes, [](const Axis& x, const Axis& y) {
           return x.start == y.start && x.size == y.size && x.stride == y.stride;
         });
}

class GridCall {
 public:
  // `bounds` are the program's last arguments. With `waits`, a call waits for the GPU.
  GridCall(const Loaded& loaded, nb::tuple bounds, bool waits)
      : loaded_(loaded), bounds_(std::move(bounds)), waits_(waits) {}

  // Describes the next axis of an array. It must hold [start, stop), or exactly that.
  void AddAxis(int argument, int64_t origin, int64_t start, int64_t stop, bool is_exact) {
    axes_[argument].push_back({origin, {start, stop}, is_exact});
  }

  // Two arrays must be the same, or must not overlap.
  void AddPair(int a, int b, bool are_same) { pairs_.push_back({a, b, are_same}); }

  // Returns false, and runs nothing, if `checks` is set and the arrays are not as described.
  bool Run(const nb::tuple& given, bool checks) const {
    const nb::tuple objects(given + bounds_);
    Arguments arguments;
    Convert(loaded_, objects, std::nullopt, arguments);
    for (const auto& [argument, axes] : axes_) {
      Array& array = arguments.array(argument);
      if (array.axes.size() != axes.size()) return false;
      for (int i = 0; i < axes.size(); ++i) {
        array.axes[i].start = -axes[i].origin;
        if (checks && !axes[i].IsMetBy(array.axes[i].interval())) return false;
      }
    }
    for (const auto& [first, second, are_same] : checks ? pairs_ : absl::Span<const Pair>()) {
      const Array& a = arguments.array(first);
      const Array& b = arguments.array(second);
      if (are_same ? !IsSameArray(a, b) : runtime::MayOverlap(a, b, false)) return false;
    }
    RunConverted(loaded_, arguments, waits_);
    return true;
  }

 private:
  struct WantedAxis {
    int64_t origin;
    Interval indices;
    bool is_exact;

    bool IsMetBy(Interval held) const {
      return is_exact ? held == indices : indices.empty() || held.Contains(indices);
    }
  };
  struct Pair {
    int first;
    int second;
    bool are_same;
  };

  const Loaded& loaded_;
  const nb::tuple bounds_;
  const bool waits_;
  std::map<int, std::vector<WantedAxis>> axes_;
  std::vector<Pair> pairs_;
};

}  // namespace

void BindGridCall(nb::module_& module) {
  nb::class_<GridCall>(module, "GridCall")
      .def(nb::init<const Loaded&, nb::tuple, bool>(), nb::keep_alive<1, 2>())
      .def("add_axis", &GridCall::AddAxis)
      .def("add_pair", &GridCall::AddPair)
      .def("try_to_run",
           [](const GridCall& self, const nb::tuple& given) { return self.Run(given, true); })
      .def("run", [](const GridCall& self, const nb::tuple& given) { self.Run(given, false); });
}

}  // namespace stencild::python
