#include "query/duckdb/members.h"

#include <algorithm>
#include <format>

#include "base/error.h"

namespace reble::syntax {
namespace {

constexpr size_t kMaxMembers = 64;

}  // namespace

void refuse_unknown(std::string_view what) {
  throw Error(Exit::BadModel, std::format("it has syntax that reble does not know ({})", what),
              "write that part another way");
}

size_t index_of_word(std::string_view word, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) refuse_unknown(word);
  return found - words.begin();
}

const Json& Members::take(std::string_view key) {
  static const Json absent;
  size_t position = 0;
  for (const auto& [name, value] : object_.get_ref<const Json::object_t&>()) {
    if (name == key && position < kMaxMembers) {
      taken_ |= uint64_t{1} << position;
      return value;
    }
    ++position;
  }
  return absent;
}

const std::string& Members::text(std::string_view key) {
  static const std::string absent;
  const Json& value = take(key);
  return value.is_null() ? absent : value.get_ref<const std::string&>();
}

Strings Members::texts(std::string_view key) {
  const Json& value = take(key);
  return value.is_null() ? Strings() : value.get<Strings>();
}

bool Members::flag(std::string_view key, bool absent) {
  const Json& value = take(key);
  return value.is_null() ? absent : value.get<bool>();
}

int64_t Members::number(std::string_view key) {
  const Json& value = take(key);
  return value.is_null() ? 0 : value.get<int64_t>();
}

void Members::ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) take(key);
}

void Members::finish() const {
  size_t position = 0;
  for (const auto& entry : object_.get_ref<const Json::object_t&>()) {
    if (position == kMaxMembers || (taken_ >> position & 1) == 0) refuse_unknown(entry.first);
    ++position;
  }
}

}  // namespace reble::syntax
