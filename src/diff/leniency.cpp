#include "diff/leniency.h"

#include <format>

namespace reble {

bool Leniency::ignores(const TableName& table, std::string_view column) const {
  return std::ranges::any_of(ignored_columns, [&](const std::string& given) {
    return same_name(given, column) || same_name(given, std::format("{}.{}", table.name, column)) ||
           same_name(given, std::format("{}.{}", table.text(), column));
  });
}

void Leniency::add(const Leniency& other) {
  if (other.tolerance) tolerance = other.tolerance;
  ignored_columns.append_range(other.ignored_columns);
}

}  // namespace reble
