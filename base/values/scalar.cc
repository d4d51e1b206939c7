#include "stencild/base/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace stencild {
namespace {

static_assert(std::endian::native == std::endian::little, "a Scalar's value is its low bytes");

constexpr std::array<absl::string_view, 11> kNames = {"bool", "i8",  "i16", "i32", "i64", "u8",
                                                      "u16",  "u32", "u64", "f32", "f64"};

}  // namespace

absl::string_view Name(ScalarType type) { return kNames[static_cast<int>(type) - 1]; }

std::optional<ScalarType> ScalarTypeNamed(absl::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<ScalarType>(found - kNames.begin() + 1);
}

Scalar Scalar::FromBits(ScalarType type, uint64_t bits) { return Load(type, &bits); }

Scalar Scalar::Load(ScalarType type, const void* address) {
  Scalar scalar;
  scalar.type_ = type;
  std::memcpy(&scalar.bits_, address, SizeOf(type));
  if (type == ScalarType::kBool) scalar.bits_ = scalar.bits_ != 0 ? 1 : 0;
  return scalar;
}

std::string Scalar::ToString() const {
  return VisitType(type_, [&]<typename T>(T) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return get<bool>() ? "true" : "false";
    } else {
      std::array<char, 32> text{};
      return {text.data(), std::to_chars(text.begin(), text.end(), get<T>()).ptr};
    }
  });
}

}  // namespace stencild
