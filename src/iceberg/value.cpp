#include "iceberg/value.h"

#include <chrono>
#include <cmath>
#include <format>
#include <limits>
#include <utility>

#include "base/ids.h"
#include "base/text.h"

namespace reble {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kSecondsPerDay = 86'400;
// The calendar repeats every 400 years, which brings any date into std::chrono's range.
constexpr int64_t kDaysPer400Years = 146'097;

template <typename T>
std::string raw_bytes(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename T>
T from_raw(std::string_view bytes) {
  T number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

template <typename T>
Value or_null_value(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

bool has_zone(Kind kind) { return kind == Kind::TimestampTz || kind == Kind::TimestampTzNs; }

bool all_digits(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string date_text(int64_t days) {
  const auto [year, month, day] = civil_date(days);
  return std::format("{}{:04}-{:02}-{:02}", year < 0 ? "-" : "", std::abs(year), month, day);
}

std::string time_text(int64_t ticks, int64_t per_second) {
  const int64_t seconds = ticks / per_second;
  std::string text =
      std::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (const int64_t fraction = ticks % per_second; fraction != 0) {
    text += std::format(".{:0{}}", fraction, per_second == 1'000'000 ? 6 : 9);
  }
  return text;
}

std::string decimal_text(Int128 unscaled, int scale) {
  std::string digits;
  for (Int128 rest = unscaled; rest != 0 || std::cmp_less_equal(digits.size(), scale); rest /= 10) {
    digits.insert(0, 1, static_cast<char>('0' + std::abs(static_cast<int>(rest % 10))));
  }
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  const Strings parts = split(text.substr(negative ? 1 : 0), '.');
  std::string fraction = parts.size() > 1 ? parts[1] : "";
  if (parts.size() > 2 || (parts[0].empty() && fraction.empty())) return std::nullopt;
  if (fraction.find_first_not_of('0', scale) != std::string::npos) return std::nullopt;
  fraction.resize(scale, '0');
  std::string digits = parts[0] + fraction;
  digits.erase(0, digits.find_first_not_of('0'));
  if (!all_digits(digits) || std::cmp_greater(digits.size(), precision)) return std::nullopt;
  Int128 unscaled = 0;
  for (const char digit : digits) unscaled = (unscaled * 10) + (digit - '0');
  return negative ? -unscaled : unscaled;
}

std::optional<int64_t> parse_date(std::string_view text) {
  const Strings parts = split(text, '-');
  if (parts.size() != 3 || parts[0].size() != 4 || parts[1].size() != 2 || parts[2].size() != 2 ||
      !all_digits(join(parts, ""))) {
    return std::nullopt;
  }
  const auto date =
      std::chrono::year(std::stoi(parts[0])) / std::stoi(parts[1]) / std::stoi(parts[2]);
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

// "12", "12:30" or "12:30:45.5"
std::optional<int64_t> parse_time(std::string_view text, int64_t per_second) {
  Strings parts = split(text, ':');
  if (parts.size() > 3 || text.contains('-')) return std::nullopt;
  parts.resize(3, "00");
  const auto hours = parse_number<int64_t>(parts[0]);
  const auto minutes = parse_number<int64_t>(parts[1]);
  const auto ticks = parse_decimal(parts[2], 11, per_second == 1'000'000 ? 6 : 9);
  if (!hours || !minutes || !ticks || parts[0].size() != 2 || *hours > 23 || *minutes > 59 ||
      *ticks >= Int128{60} * per_second) {
    return std::nullopt;
  }
  return (((*hours * 60) + *minutes) * 60 * per_second) + static_cast<int64_t>(*ticks);
}

std::optional<int64_t> parse_timestamp(std::string_view text, Kind kind) {
  const int64_t per_second = ticks_per_second(kind);
  const auto days = parse_date(text.substr(0, 10));
  if (!days || (text.size() > 10 && text[10] != ' ' && text[10] != 'T')) return std::nullopt;
  const std::string_view clock = text.size() > 10 ? text.substr(11) : "00";
  const size_t zone_at = std::min(clock.find_first_of("+-Z"), clock.size());
  const std::string_view zone = clock.substr(zone_at);
  const auto time = parse_time(clock.substr(0, zone_at), per_second);
  const auto offset = zone.empty() || zone == "Z" ? 0 : parse_time(zone.substr(1), per_second);
  if (!time || !offset || (!zone.empty() && !has_zone(kind))) return std::nullopt;
  const Int128 ticks = (Int128{*days} * kSecondsPerDay * per_second) + *time +
                       (zone.starts_with('-') ? *offset : -*offset);
  if (ticks != static_cast<int64_t>(ticks)) return std::nullopt;
  return static_cast<int64_t>(ticks);
}

}  // namespace

bool is_nan(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

bool holds_type(const Value& value, const Type& type) {
  if (type.kind == Kind::Boolean) return std::holds_alternative<bool>(value);
  if (type.kind == Kind::Decimal) return std::holds_alternative<Int128>(value);
  if (type.floating()) return std::holds_alternative<double>(value);
  if (type.kind < Kind::String) return std::holds_alternative<int64_t>(value);
  const auto* bytes = std::get_if<std::string>(&value);
  return bytes != nullptr && (type.kind != Kind::Uuid || bytes->size() == 16);
}

CivilDate civil_date(int64_t days_since_1970) {
  const int64_t cycles = floor_div(days_since_1970, kDaysPer400Years);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days_since_1970 - (cycles * kDaysPer400Years)))};
  return {static_cast<int>(date.year()) + (400 * cycles),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

int64_t ticks_per_second(Kind kind) {
  return kind == Kind::TimestampNs || kind == Kind::TimestampTzNs ? 1'000'000'000 : 1'000'000;
}

std::string decimal_bytes(Int128 unscaled) {
  std::string bytes;
  for (bool more = true; more;) {
    bytes.insert(0, 1, static_cast<char>(unscaled & 0xFF));
    more = unscaled < -128 || unscaled > 127;
    unscaled >>= 8;
  }
  return bytes;
}

std::string to_bytes(const Type& type, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return raw_bytes(*flag);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return decimal_bytes(*unscaled);
  if (const auto* real = std::get_if<double>(&value)) {
    return type.kind == Kind::Float ? raw_bytes(static_cast<float>(*real)) : raw_bytes(*real);
  }
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    const bool narrow = type.kind == Kind::Int || type.kind == Kind::Date;
    return narrow ? raw_bytes(static_cast<int32_t>(*whole)) : raw_bytes(*whole);
  }
  return std::get<std::string>(value);
}

Value from_bytes(const Type& type, std::string_view bytes) {
  switch (type.kind) {
    case Kind::Boolean: return bytes.size() == 1 ? Value(bytes[0] != 0) : Value();
    case Kind::Float:
    case Kind::Double:
      if (bytes.size() == 4) return double{from_raw<float>(bytes)};
      return bytes.size() == 8 ? Value(from_raw<double>(bytes)) : Value();
    case Kind::Int:
    case Kind::Long:
    case Kind::Date:
      if (bytes.size() == 4) return int64_t{from_raw<int32_t>(bytes)};
      [[fallthrough]];
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz:
    case Kind::TimestampNs:
    case Kind::TimestampTzNs: return bytes.size() == 8 ? Value(from_raw<int64_t>(bytes)) : Value();
    case Kind::Decimal: {
      if (bytes.empty() || bytes.size() > 16) return {};
      Int128 unscaled = (bytes[0] & 0x80) != 0 ? -1 : 0;
      for (const char byte : bytes) unscaled = unscaled << 8 | static_cast<unsigned char>(byte);
      return unscaled;
    }
    case Kind::Uuid: return bytes.size() == 16 ? Value(std::string(bytes)) : Value();
    case Kind::String:
    case Kind::Fixed:
    case Kind::Binary: return std::string(bytes);
    default: return {};
  }
}

std::string to_text(const Type& type, const Value& value) {
  if (is_null(value)) return "null";
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return decimal_text(*unscaled, type.scale);
  if (const auto* real = std::get_if<double>(&value)) {
    return type.kind == Kind::Float ? std::format("{}", static_cast<float>(*real))
                                    : std::format("{}", *real);
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    if (type.kind == Kind::String) return *bytes;
    return type.kind == Kind::Uuid && bytes->size() == 16 ? format_uuid(*bytes) : to_hex(*bytes);
  }
  const int64_t whole = std::get<int64_t>(value);
  if (type.kind == Kind::Int || type.kind == Kind::Long) return std::to_string(whole);
  if (type.kind == Kind::Date) return date_text(static_cast<int32_t>(whole));
  const int64_t per_second = ticks_per_second(type.kind);
  if (type.kind == Kind::Time) return time_text(whole, per_second);
  const int64_t per_day = kSecondsPerDay * per_second;
  return std::format("{}T{}{}", date_text(floor_div(whole, per_day)),
                     time_text(((whole % per_day) + per_day) % per_day, per_second),
                     has_zone(type.kind) ? "+00:00" : "");
}

Value from_text(const Type& type, std::string_view text) {
  switch (type.kind) {
    case Kind::Boolean:
      if (text == "true" || text == "1") return true;
      return text == "false" || text == "0" ? Value(false) : Value();
    case Kind::Int: return or_null_value<int64_t>(parse_number<int32_t>(text));
    case Kind::Long: return or_null_value(parse_number<int64_t>(text));
    case Kind::Float: return or_null_value<double>(parse_number<float>(text));
    case Kind::Double: return or_null_value(parse_number<double>(text));
    case Kind::Decimal: return or_null_value(parse_decimal(text, type.size, type.scale));
    case Kind::Date: return or_null_value(parse_date(text));
    case Kind::Time: return or_null_value(parse_time(text, ticks_per_second(type.kind)));
    case Kind::Timestamp:
    case Kind::TimestampTz:
    case Kind::TimestampNs:
    case Kind::TimestampTzNs: return or_null_value(parse_timestamp(text, type.kind));
    case Kind::String: return std::string(text);
    case Kind::Uuid: return from_bytes(type, from_hex(replace_all(text, "-", "")).value_or(""));
    case Kind::Fixed:
    case Kind::Binary: return or_null_value(from_hex(text));
    default: return {};
  }
}

}  // namespace reble
