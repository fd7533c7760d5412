#pragma once

#include "build/memory/step.h"

namespace reble {

// Both sides of a step under their columns' own names, for conditions that a user wrote.
// `__reble_new` has the query's rows with their `__row`, and `__reble_old` the table's with their
// `__file` and `__pos`.
class NamedRows {
 public:
  explicit NamedRows(Stepper& step);

  [[nodiscard]] const Fields& given() const { return given_; }
  // The table's columns as "value AS c0, …". `value_of` gives one's SQL, or nothing for NULL.
  [[nodiscard]] std::string values(const std::function<std::string(const Field&)>& value_of) const;
  // Those of a row of the query that is called so.
  [[nodiscard]] std::string values_of_new(const std::string& alias) const;
  // As TableEditor's.
  TableWrite write(const std::string& doomed, const std::string& added);
  int64_t count(const std::string& from);

 private:
  Stepper& step_;
  Fields given_;
  std::optional<TableEditor> editor_;
};

}  // namespace reble
