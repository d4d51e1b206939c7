#include "server/compile/differences.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/proto.h"
#include "server/compile/decoding_budget.h"

namespace stencild::server {
namespace {

// A phrase for one difference, or nothing if there is none.
using Difference = std::optional<std::string>;

// An artifact of another program is further away than any artifact of the same one.
constexpr int kDistanceOfAProgram = 100;
// One for another backend is further away than any for the same backend.
constexpr int kDistanceOfABackend = 10;
constexpr int kDigitsOfADigest = 8;

Difference Contrast(absl::string_view subject, const absl::AlphaNum& cached,
                    const absl::AlphaNum& wanted) {
  if (cached.Piece() == wanted.Piece()) return std::nullopt;
  return absl::StrCat(subject, cached, ", not ", wanted);
}

std::string Quoted(const std::string& name) { return absl::StrCat("'", name, "'"); }

std::string SkipValueOf(const Parameter& table) {
  return table.skip_value ? absl::StrCat(*table.skip_value) : "none";
}

Difference OfSignatures(const Signature& cached, const Signature& wanted) {
  for (const Dimension& ours : wanted.dimensions) {
    const DimensionId id = cached.FindDimension(ours.name);
    if (id == kNone) return "it has no dimension " + Quoted(ours.name);
    const std::string subject = absl::StrCat("the size of ", Quoted(ours.name), " is ");
    if (Difference size = Contrast(subject, cached.dimensions[id].size, ours.size)) return size;
  }
  for (const Parameter& ours : wanted.parameters) {
    const ParameterId id = cached.FindParameter(ours.name);
    if (id == kNone) return "it has no parameter " + Quoted(ours.name);
    const Parameter& theirs = cached.parameters[id];
    const std::string of = absl::StrCat(" of ", Quoted(ours.name), " is ");
    if (Difference type = Contrast("the type" + of, Name(theirs.type), Name(ours.type)))
      return type;
    if (Difference skip = Contrast("the skip value" + of, SkipValueOf(theirs), SkipValueOf(ours))) {
      return skip;
    }
  }
  return cached == wanted ? Difference() : "it has other parameters or dimensions";
}

// Returns the first constant that differs, unless something else differs before it.
Difference OfConstants(const std::vector<ir::Node>& cached, const std::vector<ir::Node>& wanted) {
  const auto [theirs, ours] = std::ranges::mismatch(cached, wanted);
  if (theirs == cached.end() || ours == wanted.end() || theirs->kind != ir::NodeKind::kConstant ||
      ours->kind != ir::NodeKind::kConstant) {
    return std::nullopt;
  }
  return Contrast("a constant is ", theirs->constant().ToString(), ours->constant().ToString());
}

std::optional<ir::Program> ProgramOf(const v1::Artifact& artifact) {
  const std::string& bytes = artifact.source().program();
  v1::Program message;
  if (bytes.size() > kLargeRequestBytes || !message.ParseFromString(bytes)) return std::nullopt;
  absl::StatusOr<ir::Program> program = ir::FromProto(message);
  if (!program.ok()) return std::nullopt;
  return *std::move(program);
}

Difference OfPrograms(const v1::Artifact& cached, const v1::Artifact& wanted) {
  if (!cached.has_source() || cached.source().program() == wanted.source().program()) {
    return std::nullopt;
  }
  const std::optional<ir::Program> theirs = ProgramOf(cached);
  const std::optional<ir::Program> ours = ProgramOf(wanted);
  if (!theirs || !ours) return "its contents";
  if (Difference signature = OfSignatures(theirs->signature, ours->signature)) return signature;
  return OfConstants(theirs->nodes, ours->nodes).value_or("its statements");
}

Difference OfTargets(const v1::Variant& cached, const v1::Variant& wanted) {
  if (cached.backend() == wanted.backend()) return Contrast("", cached.target(), wanted.target());
  return Contrast("", absl::StrCat(cached.backend(), " ", cached.target()),
                  absl::StrCat(wanted.backend(), " ", wanted.target()));
}

// Requires: both have the signature of `wanted`.
Difference OfLayouts(const v1::Variant& cached, const v1::Artifact& wanted) {
  const v1::Signature& signature = wanted.signature();
  const auto name = [&](int id) -> std::string {
    return id >= 0 && id < signature.dimensions_size() ? signature.dimensions(id).name()
                                                       : "nothing";
  };
  const auto& layout = wanted.variant().layout();
  const auto [theirs, ours] = std::ranges::mismatch(cached.layout(), layout);
  if (theirs == cached.layout().end() || ours == layout.end()) return std::nullopt;
  const std::string& field = signature.parameters(static_cast<int>(ours - layout.begin())).name();
  return Contrast(Quoted(field) + " is contiguous along ", name(*theirs), name(*ours));
}

Difference OfOptions(const v1::Variant& cached, const v1::Variant& wanted) {
  const auto options = [](const v1::Variant& variant) {
    const auto flag = [](bool is_on) -> std::string { return is_on ? "on" : "off"; };
    const auto chosen = [](const std::string& text) {
      return text.empty() || text == "0" ? "the default" : text;
    };
    return std::to_array<std::pair<const char*, std::string>>({
        {"fused multiply-add is ", flag(!variant.disable_fused_multiply_add())},
        {"checking is ", flag(variant.check_reads())},
        {"checking for NaNs is ", flag(variant.check_finite())},
        {"the tuning is ", chosen(variant.tuning())},
        {"the work group is ", chosen(absl::StrJoin(variant.work_group(), "x"))},
        {"the SIMD width is ", chosen(absl::StrCat(variant.simd_width()))},
        {"the SIMD attribute is ", flag(variant.simd_attribute())},
        {"support for arrays of over 2^32 elements is ", flag(variant.wide_offsets())},
    });
  };
  const auto all_theirs = options(cached);
  const auto all_ours = options(wanted);
  const auto [theirs, ours] = std::ranges::mismatch(all_theirs, all_ours);
  if (theirs == all_theirs.end()) return std::nullopt;
  return Contrast(ours->first, theirs->second, ours->second);
}

Difference OfBuilds(const v1::Artifact& cached, const v1::Artifact& wanted) {
  if (!cached.has_source()) return "an earlier release of stencild";
  const v1::Source& theirs = cached.source();
  const v1::Source& ours = wanted.source();
  if (theirs.compiler() != ours.compiler()) {
    return absl::StrCat("stencild's compiler ", theirs.compiler().substr(0, kDigitsOfADigest),
                        ", not ", ours.compiler().substr(0, kDigitsOfADigest));
  }
  if (cached.variant().backend() != wanted.variant().backend()) return std::nullopt;
  return Contrast("", theirs.toolchain(), ours.toolchain());
}

}  // namespace

Differences Compare(const v1::Artifact& cached, const v1::Artifact& wanted) {
  Differences differences;
  const auto note = [&](const char* part, const Difference& difference, int distance = 1) {
    if (!difference) return;
    differences.phrases.push_back(absl::StrCat(part, " (", *difference, ")"));
    differences.distance += distance;
  };
  note("the program", OfPrograms(cached, wanted), kDistanceOfAProgram);
  note("the target", OfTargets(cached.variant(), wanted.variant()),
       cached.variant().backend() == wanted.variant().backend() ? 1 : kDistanceOfABackend);
  if (cached.signature().SerializeAsString() == wanted.signature().SerializeAsString()) {
    note("the layout", OfLayouts(cached.variant(), wanted));
  }
  note("an option", OfOptions(cached.variant(), wanted.variant()));
  // Without a source, it is not even known to be the same program.
  note("the build", OfBuilds(cached, wanted), cached.has_source() ? 1 : 2 * kDistanceOfAProgram);
  return differences;
}

}  // namespace stencild::server
