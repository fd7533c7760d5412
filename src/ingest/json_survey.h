#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "base/files.h"
#include "base/text.h"
#include "iceberg/schema.h"

namespace reble {

// One pass over a JSON file, which enforces the limits and finds the values that DuckDB would
// change: it reads any number but a 64-bit integer through a double, even into a text column. The
// syntax is left to DuckDB.
class JsonSurvey {
 public:
  // `table_columns` is empty for a new table.
  JsonSurvey(const fs::path& path, const Fields& table_columns);
  JsonSurvey(const JsonSurvey&) = delete;
  JsonSurvey& operator=(const JsonSurvey&) = delete;

  [[nodiscard]] bool has_fragile_values() const { return !fragile_.empty(); }
  // The file's text, with each of those values as a string that spells it.
  [[nodiscard]] std::string with_fragile_values_quoted(std::string_view text) const;

  // Whether this key, or a list under it, has a whole number that a double would round.
  [[nodiscard]] bool has_long_number(const std::string& key) const;
  // Each key that another, anywhere in the file, differs from only in case.
  [[nodiscard]] Strings keys_alike_but_for_case() const;

 private:
  // An open object or array. A type is null where the table has no place for the value.
  struct Level {
    const Type* type = nullptr;
    const Type* next_value = nullptr;
    const std::string* key = nullptr;  // The latest.
    size_t begin = 0;
  };
  struct Span {
    size_t begin = 0;
    size_t end = 0;
  };

  void take_text(char c);
  void take_syntax(char c);
  void take_number();
  void take_key();
  void open(char bracket);
  void close();

  Type row_;
  // For each key, where the latest object that had it begins, at each level.
  std::unordered_map<std::string, std::vector<size_t>> known_keys_{{"", {}}};
  std::map<std::pair<const Type*, const std::string*>, const Type*> field_types_;
  std::vector<Level> levels_;
  std::set<std::string> long_number_keys_;
  std::vector<Span> fragile_;
  std::string text_;
  std::string number_;
  size_t offset_ = 0;
  int64_t line_ = 1;
  char previous_ = 0;         // The latest mark outside a string.
  bool is_verbatim_ = false;  // Within an object or array that goes into a text column.
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace reble
