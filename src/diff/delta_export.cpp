#include "diff/delta_export.h"

#include <format>

#include "base/files.h"
#include "engine/duckdb/sql_text.h"
#include "engine/query_result.h"

namespace reble {
namespace {

// A spreadsheet runs a cell that starts with one of these as a formula.
constexpr std::string_view kFormulaStarts = "=+@\t\r-";

class DeltaColumns {
 public:
  explicit DeltaColumns(bool is_csv) : is_csv_(is_csv) {}

  void add(Field column, const std::string& old_value, const std::string& new_value) {
    if (is_csv_ && !column.name.empty() && kFormulaStarts.contains(column.name[0]))
      column.name.insert(0, "'");
    while (find_named(columns, column.name) != nullptr) column.name += "_";
    old_values.push_back(cell(old_value, column.type));
    new_values.push_back(cell(new_value, column.type));
    if (is_csv_ && column.type.kind == Kind::Variant) column.type = {.kind = Kind::String};
    columns.push_back(std::move(column));
  }

  Fields columns;
  Strings old_values;
  Strings new_values;

 private:
  [[nodiscard]] std::string cell(const std::string& value, const Type& type) const {
    if (is_csv_ && type.kind == Kind::Variant)
      return std::format("CAST(CAST({} AS JSON) AS VARCHAR)", sql::cast(value, type));
    if (!is_csv_ || type.kind != Kind::String) return sql::cast(value, type);
    return std::format("CASE WHEN regexp_matches({0}, {1}) THEN {2} || {0} ELSE {0} END",
                       sql::cast(value, type), sql::text(std::format("^[{}]", kFormulaStarts)),
                       sql::text("'"));
  }

  bool is_csv_;
};

}  // namespace

void export_delta(DuckDbSession& session, const Fields& before, const Fields& after,
                  const Strings& key, const std::string& filter, const fs::path& file) {
  DeltaColumns delta(same_name(file.extension().string(), ".csv"));
  delta.add({.name = "_change", .type = {.kind = Kind::String}}, "if(in_new, 'before', 'removed')",
            "if(in_old, 'after', 'added')");
  std::set<const Field*> carried;
  Strings order;
  for (const auto& [position, column] : std::views::enumerate(after)) {
    const Field* old = find_named(before, column.name);
    const bool is_same = old != nullptr && (old->type.text() == column.type.text() ||
                                            can_promote(old->type, column.type));
    if (is_same) carried.insert(old);
    if (is_same && std::ranges::contains(key, column.name))
      order.push_back(std::format("c{}", delta.columns.size()));
    delta.add(column, is_same ? std::format("b{}", old - before.data()) : "NULL",
              std::format("a{}", position));
  }
  for (const auto& [position, column] : std::views::enumerate(before)) {
    if (carried.contains(&column)) continue;
    const bool is_retyped = find_named(after, column.name) != nullptr;
    delta.add({.name = column.name + (is_retyped ? "_before" : ""), .type = column.type},
              std::format("b{}", position), "NULL");
  }
  order.emplace_back("pair, c0 DESC");
  const std::string names = sql::numbered("c", delta.columns.size());
  make_folder(file.parent_path());
  export_rows(
      session,
      {std::format("(SELECT {0} FROM (SELECT {1}, rowid FROM delta WHERE in_old AND {4} "
                   "UNION ALL SELECT {2}, rowid FROM delta WHERE in_new AND {4}) "
                   "AS t({0}, pair) ORDER BY {3})",
                   names, join(delta.old_values), join(delta.new_values), join(order), filter),
       delta.columns},
      file, "");
}

}  // namespace reble
