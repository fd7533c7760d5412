#pragma once

#include "query/tree.h"

namespace reble::syntax {

// The text that a fingerprint hashes: `key:value,` for a scalar, and `key:(...)` for a group or a
// list, whose items have no keys. What is empty is left out. The format is frozen.
class ShapeText {
 public:
  void open(std::string_view key = {});
  void close() { text_ += ')'; }
  void raw(std::string_view key, std::string_view value);

  void text(std::string_view key, std::string_view value);
  void texts(std::string_view key, const Strings& values);
  void flag(std::string_view key, bool value) { raw(key, value ? "true," : "false,"); }
  void number(std::string_view key, int64_t value);
  // The same as text and texts, but in lower case while `folds`.
  void name(std::string_view key, std::string_view value);
  void names(std::string_view key, const Strings& values);

  void type(std::string_view key, const DataType& value);
  void literal(std::string_view key, const Literal& value);
  void literals(std::string_view key, const std::vector<Literal>& values);

  // `words` are in the order of the enum.
  template <typename Enum>
  void choice(std::string_view key, Enum value, std::initializer_list<std::string_view> words) {
    text(key, words.begin()[static_cast<size_t>(value)]);
  }

  template <typename Items, typename Write>
  void list(std::string_view key, const Items& items, const Write& write) {
    if (items.empty()) return;
    open(key);
    for (const auto& item : items) write(item);
    close();
  }

  [[nodiscard]] const std::string& result() const { return text_; }

  bool folds = true;

 private:
  void type_details(const DataType& value);
  void members(const std::vector<DataType::Member>& all);
  void integer(const DataType& of, Int128 value);

  std::string text_;
};

std::string in_json_quotes(std::string_view text);

}  // namespace reble::syntax
