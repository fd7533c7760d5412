#include "branching/check_sql.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// A dot leads into a struct, unless the name is quoted or a column has it.
std::string column_path(std::string_view table, const std::string& given, const Fields& columns) {
  const bool is_whole = given.starts_with('"') || find_named(columns, given) != nullptr;
  Strings parts{sql::name(table)};
  for (const std::string& part : is_whole ? Strings{given} : split(given, '.'))
    parts.push_back(sql::name(trim(part, "\"")));
  return join(parts, ".");
}

std::string table_sql(const Model& model) {
  return join(model.spelling | std::views::transform(sql::name), ".");
}

class CheckWriter {
 public:
  CheckWriter(const Model& model, const Fields& columns, const Check& check) : check_(check) {
    for (const std::string& column : check.columns)
      values_.push_back(column_path(model.table.name, column, columns));
  }

  [[nodiscard]] std::string count() const {
    if (check_.kind != Check::Kind::Unique)
      return std::format("count(*) FILTER (WHERE {})", is_bad());
    if (values_.size() == 1) return std::format("count({0}) - count(DISTINCT {0})", values_[0]);
    return std::format("count(*) FILTER (WHERE {0}) - count(DISTINCT row({1})) FILTER (WHERE {0})",
                       has_no_null(), join(values_));
  }

  [[nodiscard]] std::string filter() const {
    if (check_.kind != Check::Kind::Unique) return is_bad();
    return std::format("{0} QUALIFY count(*) OVER (PARTITION BY {1}) > 1 ORDER BY {1}",
                       has_no_null(), join(values_));
  }

 private:
  // As with SQL's constraints, NULL fails no check but not_null.
  [[nodiscard]] std::string has_no_null() const {
    return join(values_, " IS NOT NULL AND ") + " IS NOT NULL";
  }

  [[nodiscard]] std::string is_bad() const {
    if (check_.kind == Check::Kind::NotNull) return values_[0] + " IS NULL";
    // The line break ends a comment.
    if (check_.kind == Check::Kind::Expression) return std::format("NOT ({}\n)", check_.sql);
    const std::string parent =
        join(check_.other_table | std::views::transform(sql::name), ".") + " AS __parent";
    Strings matches;
    for (const auto& [value, other] : std::views::zip(values_, check_.other_columns))
      matches.push_back(std::format("{} = {}", column_path("__parent", other, {}), value));
    return std::format("{} AND NOT EXISTS (SELECT 1 FROM {} WHERE {})", has_no_null(), parent,
                       join(matches, " AND "));
  }

  const Check& check_;
  Strings values_;
};

}  // namespace

std::string screening_sql(const Model& model, const Fields& columns,
                          std::span<const Check> checks) {
  Strings counts;
  for (const Check& check : checks) counts.push_back(CheckWriter(model, columns, check).count());
  return std::format("SELECT {} FROM {}", join(counts), table_sql(model));
}

std::string bad_rows_sql(const Model& model, const Fields& columns, const Check& check) {
  return std::format("SELECT * FROM {} WHERE {}", table_sql(model),
                     CheckWriter(model, columns, check).filter());
}

}  // namespace reble
