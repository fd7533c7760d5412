#include "branching/expectation.h"

#include <cmath>
#include <format>

namespace reble {
namespace {

Strings reshaped_columns(const TableDiff& diff, const Leniency& leniency) {
  Strings columns = diff.schema.columns();
  std::erase_if(columns,
                [&](const std::string& column) { return leniency.ignores(diff.table, column); });
  return columns;
}

// Empty if there are none.
std::string describe_differences(const TableDiff& diff, const Leniency& leniency) {
  Strings parts;
  if (diff.added > 0) parts.push_back(counted(diff.added, "row") + " added");
  if (diff.removed > 0) parts.push_back(counted(diff.removed, "row") + " removed");
  for (const auto& [column, rows] : diff.columns_changed.items())
    parts.push_back(std::format("{} changed in {}", column, counted(rows, "row")));
  if (const Strings columns = reshaped_columns(diff, leniency); !columns.empty())
    parts.push_back("schema changes to " + join(columns));
  return join(parts);
}

// Without a key the diff cannot say which columns changed, so it is taken again without these.
std::string beyond_columns(const Workspace& workspace, const BranchView& view,
                           const TableDiff& diff, const Strings& allowed, Leniency leniency) {
  if (!has_changes(diff, leniency)) return {};
  leniency.ignored_columns.append_range(allowed);
  return describe_differences(
      diff_branch_table(workspace, view, diff.table, {.sample_limit = 0, .leniency = leniency}),
      leniency);
}

}  // namespace

Expectation Expectation::parse(const std::string& text) {
  const size_t sign = text.find_first_of("=:");
  const std::string name = replace_all(lower(trim(text.substr(0, sign))), "_", "-");
  const std::string value(
      sign == std::string::npos ? "" : trim(std::string_view(text).substr(sign + 1)));
  const std::map<std::string, Kind> plain{{"no-changes", Kind::NoChanges},
                                          {"no-schema-changes", Kind::NoSchemaChanges},
                                          {"no-removed-rows", Kind::NoRemovedRows}};
  if (sign == std::string::npos && plain.contains(name)) return {plain.at(name), text};
  if (const Strings names = split_list(value, ",;");
      !names.empty() && (name == "tables" || name == "columns"))
    return {name == "tables" ? Kind::Tables : Kind::Columns, text, names};
  if (name == "max-rows" && value.ends_with('%')) {
    if (const auto share = parse_number<double>(trim(value, "% "));
        share >= 0 && std::isfinite(*share))
      return {Kind::MaxPercent, text, {}, *share};
  } else if (const auto rows = parse_number<uint64_t>(value); rows && name == "max-rows") {
    return {Kind::MaxRows, text, {}, static_cast<double>(*rows)};
  }
  throw Error(Exit::Usage, std::format("--expect does not take '{}'", text),
              "it takes no-changes, no-schema-changes, no-removed-rows, tables=A,B, columns=A,B, "
              "max-rows=100 and max-rows=5%");
}

bool has_changes(const TableDiff& diff, const Leniency& leniency) {
  return !describe_differences(diff, leniency).empty();
}

std::string find_breach(const Workspace& workspace, const BranchView& view,
                        const Expectation& expectation, const TableDiff& diff,
                        const Leniency& leniency) {
  using enum Expectation::Kind;
  const auto is_table = [&](const std::string& name) {
    return same_name(name, diff.table.name) || same_name(name, diff.table.text());
  };
  const auto rows = static_cast<double>(diff.differing_rows());
  const auto unless = [](bool holds, const std::string& breach) { return holds ? "" : breach; };
  const std::string share = std::format("{} of {} differ", with_commas(diff.differing_rows()),
                                        counted(diff.rows_before(), "row"));
  switch (expectation.kind) {
    case NoChanges: return describe_differences(diff, leniency);
    case NoSchemaChanges:
      return describe_differences({.table = diff.table, .schema = diff.schema}, leniency);
    case NoRemovedRows: return unless(diff.removed == 0, counted(diff.removed, "row") + " removed");
    case Tables:
      return unless(std::ranges::any_of(expectation.names, is_table),
                    describe_differences(diff, leniency));
    case Columns: return beyond_columns(workspace, view, diff, expectation.names, leniency);
    case MaxRows: return unless(rows <= expectation.limit, share);
    case MaxPercent:
      return unless(rows * 100 <= expectation.limit * static_cast<double>(diff.rows_before()),
                    share);
  }
  std::unreachable();
}

}  // namespace reble
