#include "iceberg/transform.h"

#include <bit>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"

namespace reble {
namespace {

using Op = Transform::Op;

// MurmurHash3, x86, 32 bits, seed 0, as the specification requires.
uint32_t bucket_hash(std::string_view bytes) {
  const auto scrambled = [&](size_t at) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<size_t>(4, bytes.size() - at));
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  uint32_t hash = 0;
  size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4)
    hash = (std::rotl(hash ^ scrambled(at), 13) * 5) + 0xE6546B64U;
  if (at < bytes.size()) hash ^= scrambled(at);
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
  return hash ^ hash >> 16;
}

int64_t bucket_of(const Type& source, Value value, int buckets) {
  // Ints and dates hash as longs, and nanoseconds as microseconds, so promotions keep the bucket.
  if (auto* whole = std::get_if<int64_t>(&value))
    *whole = floor_div(*whole, ticks_per_second(source.kind) / 1'000'000);
  return (bucket_hash(to_bytes({.kind = Kind::Long}, value)) & INT32_MAX) % buckets;
}

Value truncated(const Type& source, const Value& value, int width) {
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return source.kind == Kind::String ? std::string(utf8_prefix(*bytes, width))
                                       : bytes->substr(0, width);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return floor_div<Int128>(*unscaled, width) * width;
  // Just above the type's minimum this wraps round, as it does in Java.
  const Int128 floor = floor_div<Int128>(std::get<int64_t>(value), width) * width;
  return source.kind == Kind::Int ? static_cast<int32_t>(floor) : static_cast<int64_t>(floor);
}

int64_t periods_since_1970(Op op, const Type& source, int64_t ticks) {
  const int64_t hours = floor_div(ticks, 3600 * ticks_per_second(source.kind));
  if (op == Op::Hour && !std::in_range<int32_t>(hours))
    throw Error("a timestamp is too far from 1970 to be partitioned by hour");
  if (op == Op::Hour) return hours;
  const int64_t days = source.kind == Kind::Date ? ticks : floor_div<int64_t>(hours, 24);
  if (op == Op::Day) return days;
  const CivilDate date = civil_date(days);
  return op == Op::Year ? date.year - 1970 : ((date.year - 1970) * 12) + date.month - 1;
}

}  // namespace

Value apply_transform(const Transform& transform, const Type& source, const Value& value) {
  if (is_null(value)) return {};
  switch (transform.op) {
    case Op::Identity: return value;
    case Op::Bucket: return bucket_of(source, value, transform.argument);
    case Op::Truncate: return truncated(source, value, transform.argument);
    case Op::Void:
    case Op::Other: return {};
    default: return periods_since_1970(transform.op, source, std::get<int64_t>(value));
  }
}

std::string partition_key(std::span<const Value> values) {
  std::string key;
  for (const Value& value : values) {
    if (is_null(value) || is_nan(value)) {
      key += is_null(value) ? '-' : '?';
      continue;
    }
    const std::string bytes = to_bytes({.kind = Kind::Long}, value);
    key.append(std::to_string(bytes.size())).append(":").append(bytes);
  }
  return key;
}

}  // namespace reble
