#pragma once

#include <span>

#include "base/json.h"
#include "base/text.h"

namespace reble::syntax {

[[noreturn]] void refuse_unknown(std::string_view what);

// The position of a word in a list.
size_t index_of_word(std::string_view word, std::span<const std::string_view> words);

// One object of DuckDB's JSON. Each member is taken once, and finish() refuses any that is left,
// so that nothing that a new DuckDB adds is dropped. An absent member is empty, false or zero.
class Members {
 public:
  explicit Members(const Json& object) : object_(object) {}

  const Json& take(std::string_view key);
  const std::string& text(std::string_view key);
  Strings texts(std::string_view key);
  bool flag(std::string_view key, bool absent = false);
  int64_t number(std::string_view key);
  // `words` are in the order of the enum. An absent member is the first.
  template <typename Enum>
  Enum choice(std::string_view key, std::initializer_list<std::string_view> words) {
    const std::string& word = text(key);
    return static_cast<Enum>(word.empty() ? 0 : index_of_word(word, words));
  }
  // For members that say again what others do.
  void ignore(std::initializer_list<std::string_view> keys);
  void finish() const;

 private:
  const Json& object_;
  uint64_t taken_ = 0;  // A bit for each member.
};

}  // namespace reble::syntax
