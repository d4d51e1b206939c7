// Which kernels a GPU merges, and that they still give the reference's results.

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

  // Compares the results of `body` with the reference's, also with `x` in the memory of `a`.
  static Counts Check(const std::string& body) {
    const ir::Program program = ParseTest(absl::StrCat(
        "stencil f(a: f64[Cell, K], b: f64[Cell, K], x: f64[Cell, K], y: f64[Cell, K]) {", body,
        "}"));
    for (const bool in_place : {false, true}) {
      EXPECT_EQ(Results(program, GetParam(), in_place), Results(program, "reference", in_place))
          << (in_place ? "in place" : "with separate outputs");
    }
    const compiler::CompiledProgram compiled = Unwrap(compiler::Compile(
        program, {.layout = DefaultLayout(program.signature, Contiguous::kHorizontal),
                  .machine = compiler::kGpuMachine}));
    return {static_cast<int>(compiled.kernels.size()),
            static_cast<int>(std::ranges::count(
                compiled.plan.buffers(), v1::Plan::Buffer::TEMPORARY, &v1::Plan::Buffer::kind))};
  }

 private:
  static Fields Results(const ir::Program& program, const std::string& backend, bool in_place) {
    random::Dice dice(1);
    Fields fields;
    std::vector<Argument> arguments;
    for (Doubles& field : fields) {
      field.resize(kCells * kLevels);
      std::ranges::generate(field, [&] { return dice.Between(-9, 9); });
      arguments.emplace_back(View(field, {Span(0, kCells), Span(0, kLevels)}));
    }
    if (in_place) arguments[2] = arguments[0];
    EXPECT_OK(RunProgram(program, {.backend = backend}, arguments));
    return fields;
  }
};
INSTANTIATE_FOR_BACKENDS(MergedKernels, "cuda");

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

TEST_P(MergedKernels, AScanInPlaceReadsEarlierLevelsAsTheyWere) {
  EXPECT_EQ(Check("let s = scan forward K (s = 0.0) { yield s + a[K - 1]; }; x[K = 1:] = s;"),
            (Counts{1, 0}));
}

}  // namespace
}  // namespace stencild
