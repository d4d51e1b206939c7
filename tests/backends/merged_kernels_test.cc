// Which kernels are merged, and that they still give the reference's results.

#include <algorithm>
#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/values/layout.h"
#include "compiler/compile.h"
#include "tests/backends/every_backend.h"
#include "tests/backends/random/dice.h"

namespace stencild {
namespace {

struct Counts {
  int kernels = 0;
  int temporaries = 0;

  bool operator==(const Counts&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Counts& counts) {
    return out << counts.kernels << " kernels and " << counts.temporaries << " temporaries";
  }
};

class MergedKernels : public EveryBackend {
 protected:
  static constexpr int64_t kCells = 70;
  static constexpr int64_t kLevels = 12;
  using Fields = std::array<Doubles, 4>;

  // Compares the results of `body` with the reference's, in both layouts, and also with `x` in the
  // memory of `a`. Returns the counts for `machine`, with the fields contiguous as `counted` says.
  static Counts Check(const std::string& body,
                      const compiler::Machine& machine = compiler::kGpuMachine,
                      Contiguous counted = Contiguous::kHorizontal) {
    const ir::Program program = ParseTest(absl::StrCat(
        "stencil f(a: f64[Cell, K], b: f64[Cell, K], x: f64[Cell, K], y: f64[Cell, K]) {", body,
        "}"));
    for (const bool in_place : {false, true}) {
      for (const Contiguous layout : {Contiguous::kVertical, Contiguous::kHorizontal}) {
        EXPECT_EQ(Results(program, GetParam(), layout, in_place),
                  Results(program, "reference", layout, in_place))
            << (in_place ? "in place" : "with separate outputs");
      }
    }
    const compiler::CompiledProgram compiled = Unwrap(compiler::Compile(
        program, {.layout = DefaultLayout(program.signature, counted), .machine = machine}));
    return {static_cast<int>(compiled.kernels.size()),
            static_cast<int>(std::ranges::count(
                compiled.plan.buffers(), v1::Plan::Buffer::TEMPORARY, &v1::Plan::Buffer::kind))};
  }

 private:
  static Fields Results(const ir::Program& program, const std::string& backend, Contiguous layout,
                        bool in_place) {
    random::Dice dice(1);
    Fields fields;
    std::vector<Argument> arguments;
    for (Doubles& field : fields) {
      field.resize(kCells * kLevels);
      std::ranges::generate(field, [&] { return dice.Between(-9, 9); });
      Array array = View(field, {Span(0, kCells), Span(0, kLevels)});
      if (layout == Contiguous::kHorizontal) {
        array.axes[0].stride = array.axes[1].stride;
        array.axes[1].stride *= kCells;
      }
      arguments.emplace_back(array);
    }
    if (in_place) arguments[2] = arguments[0];
    EXPECT_OK(RunProgram(program, {.backend = backend}, arguments));
    return fields;
  }
};
INSTANTIATE_FOR_BACKENDS(MergedKernels, "cpu", "cuda");

TEST_P(MergedKernels, AScanStoresStraightToItsOutput) {
  EXPECT_EQ(Check("let s = scan forward K (s = 1.0) { yield s + a * b; }; x = 2 * s - b;"),
            (Counts{1, 0}));
}

TEST_P(MergedKernels, AConsumerTakesLevelsBeforeAndAheadOfItsScan) {
  for (const char* direction : {"forward", "backward"}) {
    EXPECT_EQ(Check(absl::StrCat("let s = scan ", direction, " K (s = 1.0) { yield s + a; };",
                                 "x[K = 2:11] = s[K - 2] * s[K + 1] + s;")),
              (Counts{1, 0}))
        << direction;
  }
}

TEST_P(MergedKernels, EachScanOfASweepStartsAtItsOwnLevel) {
  EXPECT_EQ(Check(R"(let s = scan forward K (s = 1.0) { yield s + b; };
                     let t = scan forward K (t = 5.0) { yield 2 * t - s; };
                     x[K = 0:9] = s, y[Cell = 3:40, K = 4:12] = t;)"),
            (Counts{1, 0}));
}

TEST_P(MergedKernels, OnlyWhatABackwardScanNeedsOfAForwardOneIsStored) {
  EXPECT_EQ(Check(R"(let s = scan forward K (s = 0.0) { yield s + a; };
                     let t = scan backward K (t = 0.0) { yield t - s * b; };
                     x = t + 1;)"),
            (Counts{2, 1}));
}

TEST_P(MergedKernels, AScanThatIsReadInOtherColumnsIsStored) {
  EXPECT_EQ(Check("let s = scan forward K (s = 0.0) { yield s + a; }; x[Cell = 1:] = s[Cell - 1];"),
            (Counts{2, 1}));
}

TEST_P(MergedKernels, OutputsOnDifferentDomainsShareTheirLoads) {
  EXPECT_EQ(Check("x[Cell = 0:50, K = 1:9] = a + b, y[Cell = 20:70] = a * b;"), (Counts{1, 0}));
}

TEST_P(MergedKernels, DomainsThatCrossVisitNoPointTwice) {
  EXPECT_EQ(Check("x[K = 3:4] = x + a + b, y[Cell = 5:7] = y + b;"), (Counts{1, 0}));
}

TEST_P(MergedKernels, StripsAlongAllEdgesVisitTheirCornersOnce) {
  EXPECT_EQ(Check(R"(x[Cell = 0:1] = a + 1, y[Cell = 69:70] = a + y,
                     x[K = 0:1] = a + 1, y[K = 11:12] = a + y;)")
                .temporaries,
            0);
}

TEST_P(MergedKernels, ReadersOfDistantLevelsStayApart) {
  EXPECT_EQ(Check("x[K = 0:2] = b, y[K = 10:12] = b[K - 10];"), (Counts{2, 0}));
}

TEST_P(MergedKernels, ScansWhoseResultsAreNeverLoadedStillCompile) {
  EXPECT_GT(Check(R"(let s = scan forward K (s = 0.0) { yield s + a; };
                     let t = scan forward K (t = 1.0) { yield t - a; };
                     x = where(s > t, b, b);)")
                .kernels,
            0);
}

TEST_P(MergedKernels, AnOutputWithAnEmptyDomainIsLeftAlone) {
  EXPECT_EQ(Check("x[Cell = 0:stop(a, K) - 12] = a + b, y = a * b;"), (Counts{1, 0}));
}

TEST_P(MergedKernels, ACpuMergesOnlyAScanWithItsOneConsumerAndOnlyAcrossContiguousColumns) {
  const std::string scan = "let s = scan forward K (s = 0.0) { yield s + a; };";
  const std::string one = scan + "x[Cell = 3:61, K = 2:] = s[K - 1] * b;";
  EXPECT_EQ(Check(one, compiler::kCpuMachine), (Counts{1, 0}));
  EXPECT_EQ(Check(one, compiler::kCpuMachine, Contiguous::kVertical), (Counts{2, 1}));
  EXPECT_EQ(Check(scan + "x[K = 2:] = s * b, y = s;", compiler::kCpuMachine), (Counts{3, 1}));
  EXPECT_EQ(Check("x[K = 2:] = a * b, y = a + b;", compiler::kCpuMachine), (Counts{2, 0}));
}

TEST_P(MergedKernels, WorkStaysOutOfAShorterScanThatOnlyReadsTheSameField) {
  EXPECT_EQ(Check("let s = scan forward K (s = 0.0) { yield s + b; }; x[K = 0:1] = s, y = b * b;"),
            (Counts{2, 0}));
}

TEST_P(MergedKernels, AScanInPlaceReadsEarlierLevelsAsTheyWere) {
  EXPECT_EQ(Check("let s = scan forward K (s = 0.0) { yield s + a[K - 1]; }; x[K = 1:] = s;"),
            (Counts{1, 0}));
}

}  // namespace
}  // namespace stencild
