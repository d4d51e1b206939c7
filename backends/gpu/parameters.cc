#include "backends/gpu/parameters.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace stencild::backends::gpu {
namespace {

using absl::StrCat;

// A bool buffer is accessed as bytes, because any nonzero byte counts as true, and C++'s bool does
// not allow that.
std::string PointerTo(ScalarType type) {
  return StrCat(Name(type == ScalarType::kBool ? ScalarType::kU8 : type), "*");
}

}  // namespace

std::string Parameters::Add(const Key& key, std::string type) {
  const auto [size, kind, id, axis] = key;
  std::string name = absl::AsciiStrToLower(Entry::Kind_Name(kind));
  if (kind < Entry::FIRST_GROUP) absl::StrAppend(&name, id);
  if (kind == Entry::STRIDE) absl::StrAppend(&name, "_", axis);
  members_.try_emplace(key, Member{std::move(type), name});
  return "p." + name;
}

std::string Parameters::Address(int buffer) {
  return Add({8, Entry::ADDRESS, buffer, 0},
             PointerTo(static_cast<ScalarType>(plan_.buffers(buffer).type())));
}

std::string Parameters::Partials(ScalarType type) {
  return Add({8, Entry::PARTIALS, 0, 0}, PointerTo(type));
}

std::string Parameters::Formula(int formula, ScalarType type) {
  if (SizeOf(type) >= 4) {
    return Add({SizeOf(type), Entry::FORMULA, formula, 0}, std::string(Name(type)));
  }
  return StrCat(Name(type), "(", Add({4, Entry::FORMULA, formula, 0}, "u32"), ")");
}

std::string Parameters::OfBuffer(Entry::Kind kind, int buffer, int axis) {
  return Add({wide_offsets_ ? 8 : 4, kind, buffer, axis}, "Offset");
}

std::string Parameters::Count(Entry::Kind kind, int loop) { return Add({8, kind, loop, 0}, "i64"); }

std::string Parameters::Declaration(const std::string& name) const {
  std::string text = StrCat("struct ", name, " {\n");
  for (const auto& [key, member] : members_) {
    absl::StrAppend(&text, "  ", member.type, " ", member.name, ";\n");
  }
  return text + "};\n";
}

void Parameters::Describe(v1::Plan::Grid& grid) const {
  grid.set_by_address(IsTooLarge());
  int offset = 0;
  for (const auto& [key, member] : members_) {
    const auto [size, kind, id, axis] = key;
    Entry& entry = *grid.add_parameters();
    entry.set_kind(kind);
    entry.set_id(id);
    entry.set_axis(axis);
    entry.set_offset(offset);
    entry.set_size(size);
    offset += size;
  }
}

bool Parameters::IsTooLarge() const {
  int bytes = 0;
  for (const auto& [key, member] : members_) bytes += std::get<0>(key);
  return bytes > most_bytes_;
}

}  // namespace stencild::backends::gpu
