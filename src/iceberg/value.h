#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "iceberg/schema.h"

namespace reble {

__extension__ using Int128 = __int128;

// One primitive value, which its Type gives meaning to. Integers, dates and times are int64_t,
// both floats are double, decimals are unscaled, and strings, UUIDs and binaries are bytes.
using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

inline bool is_null(const Value& value) { return std::holds_alternative<std::monostate>(value); }
bool is_nan(const Value& value);
// Whether the value is stored the way that the primitive type's values are.
bool holds_type(const Value& value, const Type& type);

// Rounds towards minus infinity, as dates before 1970 need.
template <typename T>
constexpr T floor_div(T value, T divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

struct CivilDate {
  int64_t year = 0;
  int month = 0;
  int day = 0;
};

CivilDate civil_date(int64_t days_since_1970);

// How many of a time or timestamp type's units make a second.
int64_t ticks_per_second(Kind kind);

// The spec's single-value binary form, used for bounds.
std::string to_bytes(const Type& type, const Value& value);
// Goes by length, since bounds keep their old width after a promotion. Null when they do not fit.
Value from_bytes(const Type& type, std::string_view bytes);
// Big-endian two's complement, in as few bytes as possible.
std::string decimal_bytes(Int128 unscaled);

// Decimals in full, dates and times in ISO 8601, binaries in hex.
std::string to_text(const Type& type, const Value& value);
// Null unless the text is exactly a value of the type: nothing is rounded but floats.
Value from_text(const Type& type, std::string_view text);

}  // namespace reble
