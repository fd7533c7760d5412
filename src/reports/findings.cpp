#include "reports/findings.h"

#include <format>
#include <ranges>

#include "base/printable.h"

namespace reble {
namespace {

const Json* cell_in(const Json& row, const std::string& column) {
  for (const auto& [name, value] : row.items()) {
    if (same_name(name, column)) return &value;
  }
  return nullptr;
}

constexpr size_t kColumnsInRemark = 12;

std::string quoted_few(Strings names, const std::function<std::string(const std::string&)>& quote) {
  const size_t more = names.size() - std::min(names.size(), kColumnsInRemark);
  names.resize(names.size() - more);
  return join(names | std::views::transform(quote)) +
         (more == 0 ? "" : std::format(" and {} more", more));
}

std::string newer_input_remark(const Json& newer) {
  const int64_t last_digits = newer.at("last_digit_rows");
  if (!is_changed_table(newer) && last_digits == 0) return "newer input changes nothing here";
  return std::format(
      "newer input, not counted: +{} -{} ~{}{}{}", with_commas(newer.at("added")),
      with_commas(newer.at("removed")), with_commas(newer.at("changed")),
      last_digits == 0 ? "" : ", and the last digits of " + counted(last_digits, "row"),
      schema_changes(newer).empty() ? "" : ", and a change of columns");
}

}  // namespace

Totals::Totals(const Json& data) {
  for (const Json& table : data.at("tables")) {
    ++tables;
    changed_tables += is_changed_table(table) ? 1 : 0;
    added += table.at("added").get<int64_t>();
    removed += table.at("removed").get<int64_t>();
    changed += table.at("changed").get<int64_t>();
  }
  for (const Json& check : member(data, "checks")) {
    ++checks;
    if (check.at("status") != "passed")
      ++(check.at("status") == "warning" ? warnings : failed_checks);
  }
}

std::string Totals::of_checks() const {
  Strings parts;
  if (failed_checks > 0) parts.push_back(with_commas(failed_checks) + " failed");
  if (warnings > 0) parts.push_back(counted(warnings, "warning"));
  parts.push_back(with_commas(checks - failed_checks - warnings) + " passed");
  return checks == 0 ? "none" : join(parts);
}

bool is_changed_table(const Json& table) {
  return table.at("added") != 0 || table.at("removed") != 0 || table.at("changed") != 0 ||
         !schema_changes(table).empty();
}

Strings exposures_in(const Json& data) {
  Strings exposures;
  for (const Json& exposure : member(data, "exposures")) {
    const auto text = [&](const char* key) {
      return optional_member<std::string>(exposure, key).value_or("");
    };
    exposures.push_back(std::format("{} ({}{})", text("name"), text("type"),
                                    text("owner").empty() ? "" : ", owner: " + text("owner")));
  }
  return exposures;
}

Strings remarks_on(const Json& table, bool with_values,
                   const std::function<std::string(const std::string&)>& quote) {
  Strings remarks;
  if (const Json& newer = table.at("newer_input"); !newer.is_null())
    remarks.push_back(newer_input_remark(newer));
  if (const Json& note = table.at("baseline_note"); !note.is_null())
    remarks.push_back(std::format("the counts {} newer input, as the published SQL was not run: {}",
                                  table.at("baseline") == "table" ? "may include" : "include",
                                  quote(note)));
  if (const Json& digits = table.at("last_digits"); digits.at("rows") != 0) {
    Strings columns;
    for (const auto& entry : digits.at("columns").items()) columns.push_back(entry.key());
    remarks.push_back(std::format("last digits only, not counted: {} in {}",
                                  quoted_few(columns, quote), counted(digits.at("rows"), "row")));
    if (const Json& example = digits.at("example"); with_values && !example.is_null())
      remarks.back() += std::format(", such as {} -> {}", quote(shown(example.at("before"))),
                                    quote(shown(example.at("after"))));
  }
  if (table.contains("keeps_past"))
    remarks.emplace_back(
        "the table keeps its past, as in dbt: the edit reaches only the rows of this step and "
        "later "
        "ones, unless run is given --full-refresh");
  if (table.at("tolerance") != 0)
    remarks.push_back(
        std::format("floats within {} count as equal", table.at("tolerance").get<double>()));
  if (!table.at("ignored_columns").empty())
    remarks.push_back("not compared: " + quoted_few(table.at("ignored_columns"), quote));
  return remarks;
}

std::vector<SchemaChange> schema_changes(const Json& table) {
  const Json& delta = table.at("schema_delta");
  std::vector<SchemaChange> changes;
  for (const char* verb : {"added", "removed", "moved"}) {
    for (const Json& column : delta.at(verb)) changes.push_back({verb, column});
  }
  for (const auto& [before, after] : delta.at("renamed").items())
    changes.push_back({"renamed", std::format("{} → {}", before, after.get<std::string>())});
  for (const auto& [column, types] : delta.at("types").items())
    changes.push_back(
        {"retyped", std::format("{}: {} → {}", column, types.at("before").get<std::string>(),
                                types.at("after").get<std::string>())});
  return changes;
}

Samples::Samples(const Json& table, size_t limit) {
  const std::array<std::pair<const char*, char>, 3> kinds{
      {{"changed", '~'}, {"added", '+'}, {"removed", '-'}}};
  for (const auto& [kind, mark] : kinds) {
    differing += table.at(kind).get<int64_t>();
    if (table.at("samples").at(kind).empty()) continue;
    for (const auto& entry : table.at("samples").at(kind).front().items()) {
      if (std::ranges::none_of(
              columns, [&](const std::string& column) { return same_name(column, entry.key()); }))
        columns.push_back(entry.key());
    }
  }
  for (const auto& [kind, mark] : kinds) {
    const Json& samples = table.at("samples").at(kind);
    for (size_t i = 0; i < std::min(limit, samples.size()); ++i) {
      Row& row = rows.emplace_back(mark);
      for (const std::string& column : columns) {
        Cell& cell = row.cells.emplace_back(cell_in(samples[i], column));
        if (mark == '~' &&
            std::ranges::contains(table.at("changed_from")[i].at("columns"), Json(column)))
          cell.was = cell_in(table.at("changed_from")[i].at("before"), column);
      }
    }
  }
}

size_t Samples::keep_columns(const Json& table, size_t count) {
  const size_t before = columns.size();
  for (const bool spares : {true, false}) {
    for (size_t i = columns.size(); i-- > 0 && columns.size() > count;) {
      if (spares && (table.at("columns_changed").contains(columns[i]) ||
                     std::ranges::contains(table.at("key_columns"), Json(columns[i]))))
        continue;
      columns.erase(columns.begin() + static_cast<ptrdiff_t>(i));
      for (Row& row : rows) row.cells.erase(row.cells.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  return before - columns.size();
}

}  // namespace reble
