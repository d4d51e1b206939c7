// The element types of fields, and single values of them.

#ifndef STENCILD_BASE_SCALAR_H_
#define STENCILD_BASE_SCALAR_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>

#include "absl/strings/string_view.h"

namespace stencild {

// The values match stencild.v1.ScalarType.
enum class ScalarType { kBool = 1, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF32, kF64 };

constexpr bool IsFloat(ScalarType type) { return type >= ScalarType::kF32; }
constexpr bool IsInteger(ScalarType type) { return type != ScalarType::kBool && !IsFloat(type); }
constexpr bool IsSignedInteger(ScalarType type) {
  return IsInteger(type) && type <= ScalarType::kI64;
}

// Calls `visitor` with a zero of the C++ type that corresponds to `type`, and returns its result.
template <typename Visitor>
constexpr auto VisitType(ScalarType type, const Visitor& visitor) {
  // clang-format off
  switch (type) {
    case ScalarType::kBool: return visitor(bool{});
    case ScalarType::kI8:   return visitor(int8_t{});
    case ScalarType::kI16:  return visitor(int16_t{});
    case ScalarType::kI32:  return visitor(int32_t{});
    case ScalarType::kI64:  return visitor(int64_t{});
    case ScalarType::kU8:   return visitor(uint8_t{});
    case ScalarType::kU16:  return visitor(uint16_t{});
    case ScalarType::kU32:  return visitor(uint32_t{});
    case ScalarType::kU64:  return visitor(uint64_t{});
    case ScalarType::kF32:  return visitor(float{});
    case ScalarType::kF64:  break;
  }
  // clang-format on
  return visitor(double{});
}

// Returns the ScalarType that corresponds to the C++ type T.
template <typename T>
constexpr ScalarType TypeOf() {
  auto type = ScalarType::kBool;
  while (!VisitType(type, []<typename U>(U) { return std::is_same_v<T, U>; })) {
    type = static_cast<ScalarType>(static_cast<int>(type) + 1);
  }
  return type;
}

// Returns the size of an element in bytes. A bool takes one byte.
constexpr int SizeOf(ScalarType type) {
  return VisitType(type, [](auto zero) { return static_cast<int>(sizeof(zero)); });
}

// Returns the name of `type` in the text form, such as "bool", "i32" or "f64".
absl::string_view Name(ScalarType type);
std::optional<ScalarType> ScalarTypeNamed(absl::string_view name);

// A value with its type. Equality compares bits, so a NaN equals itself and 0.0 is not -0.0.
class Scalar {
 public:
  Scalar() = default;

  template <typename T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {  // NOLINT(google-explicit-constructor): lets a number be an argument.
    constexpr ScalarType kType = TypeOf<T>();
    type_ = kType;
    std::memcpy(&bits_, &value, sizeof(T));
  }

  // Returns the value whose representation is the low bytes of `bits`. For a bool, any non-zero
  // byte is true.
  static Scalar FromBits(ScalarType type, uint64_t bits);
  static Scalar Load(ScalarType type, const void* address);
  void Store(void* address) const { std::memcpy(address, &bits_, SizeOf(type_)); }

  ScalarType type() const { return type_; }

  // Returns the value's bit pattern, zero-extended to 64 bits.
  uint64_t bits() const { return bits_; }

  // Requires: T is the C++ type that corresponds to type().
  template <typename T>
  T get() const {
    T value;
    std::memcpy(&value, &bits_, sizeof(T));
    return value;
  }

  // Returns the shortest text that parses back to this value.
  std::string ToString() const;

  bool operator==(const Scalar&) const = default;

 private:
  ScalarType type_ = ScalarType::kBool;
  uint64_t bits_ = 0;
};

}  // namespace stencild

#endif  // STENCILD_BASE_SCALAR_H_
