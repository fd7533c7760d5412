#include "branching/expectation.h"

#include <cmath>
#include <format>

#include "diff/remainder.h"
#include "project/selector.h"

namespace reble {
namespace {

Strings reshaped_columns(const TableDiff& diff) {
  Strings columns = diff.schema.columns();
  const Leniency leniency{.ignored_columns = diff.ignored};
  std::erase_if(columns,
                [&](const std::string& column) { return leniency.ignores(diff.table, column); });
  return columns;
}

// Empty if there are none.
std::string describe_differences(const TableDiff& diff) {
  Strings parts;
  if (diff.added > 0) parts.push_back(counted(diff.added, "row") + " added");
  if (diff.removed > 0) parts.push_back(counted(diff.removed, "row") + " removed");
  for (const auto& [column, rows] : diff.columns_changed.items())
    parts.push_back(std::format("{} changed in {}", column, counted(rows, "row")));
  if (const Strings columns = reshaped_columns(diff); !columns.empty())
    parts.push_back("schema changes to " + join(columns));
  return join(parts);
}

// Without a key the diff cannot say which columns changed, so it is taken again without these.
std::string beyond_columns(const Workspace& workspace, const BranchView& view,
                           const TableDiff& diff, const Strings& allowed,
                           BranchDiffOptions options) {
  if (!has_changes(diff)) return {};
  options.leniency.ignored_columns.append_range(allowed);
  options.sample_limit = 0;
  return describe_differences(diff_branch_table(workspace, view, diff.table, options));
}

// From the manifests. These limits guard the table's readers, so newer input counts too.
std::string beyond_count(const Workspace& workspace, const BranchView& view,
                         const Expectation& expectation, const TableName& table) {
  const auto rows_of = [&](const TableState& state) -> int64_t {
    if (state.snapshot() == nullptr) return 0;
    Storage& storage = workspace.warehouse.storage;
    return counted_scan(workspace.engine, storage, plan_scan(storage, state)).rows;
  };
  const int64_t before = rows_of(view.anchored(table));
  const int64_t after =
      view.record().departures.retired.contains(table) ? 0 : rows_of(view.read(table));
  const auto change = static_cast<double>(
      expectation.kind == Expectation::Kind::MaxLoss ? before - after : after - before);
  const auto whole = static_cast<double>(expectation.is_share ? before : 100);
  // A first build grows from nothing.
  const bool holds = expectation.kind == Expectation::Kind::MinRows
                         ? static_cast<double>(after) >= expectation.limit
                         : before == 0 || change * 100 <= expectation.limit * whole;
  return holds ? ""
               : std::format("it goes from {} to {}", with_commas(before), counted(after, "row"));
}

std::optional<Expectation> parse_for_all_models(const std::string& text) {
  using Kind = Expectation::Kind;
  const size_t sign = text.find_first_of("=:");
  const std::string name = replace_all(lower(trim(text.substr(0, sign))), "_", "-");
  const std::string value(
      sign == std::string::npos ? "" : trim(std::string_view(text).substr(sign + 1)));
  const std::map<std::string, Kind> plain{{"no-changes", Kind::NoChanges},
                                          {"no-schema-changes", Kind::NoSchemaChanges},
                                          {"no-removed-rows", Kind::NoRemovedRows}};
  if (sign == std::string::npos && plain.contains(name)) return Expectation{plain.at(name), text};
  if (const Strings names = split_list(value, ",;");
      !names.empty() && (name == "tables" || name == "columns"))
    return Expectation{name == "tables" ? Kind::Tables : Kind::Columns, text, names};
  const bool is_share = value.ends_with('%');
  const std::map<std::string, Kind> limits{
      {"max-rows", is_share ? Kind::MaxPercent : Kind::MaxRows},
      {"min-rows", Kind::MinRows},
      {"max-row-loss", Kind::MaxLoss},
      {"max-row-growth", Kind::MaxGrowth}};
  const std::optional<double> limit = is_share
                                          ? parse_number<double>(trim(value, "% "))
                                          : std::optional<double>(parse_number<uint64_t>(value));
  if (!limits.contains(name) || !(limit >= 0) || !std::isfinite(*limit) ||
      (is_share && name == "min-rows"))
    return std::nullopt;
  return Expectation{limits.at(name), text, {}, *limit, is_share};
}

}  // namespace

Expectation Expectation::parse(const std::string& text) {
  if (const auto plain = parse_for_all_models(text)) return *plain;
  // A selector may have a colon of its own.
  for (size_t colon = 0; (colon = text.find(':', colon + 1)) != std::string::npos;) {
    auto narrowed = parse_for_all_models(text.substr(colon + 1));
    if (!narrowed) continue;
    narrowed->text = text;
    narrowed->models = split_list(text.substr(0, colon));
    if (!narrowed->models.empty()) return *narrowed;
  }
  throw Error(Exit::Usage, std::format("--expect does not take '{}'", text),
              "it takes no-changes, no-schema-changes, no-removed-rows, tables=A,B, columns=A,B, "
              "max-rows=100, max-rows=5%, min-rows=1, max-row-loss=20% and max-row-growth=50%; "
              "for one model, as in orders:min-rows=1");
}

bool Expectation::applies_to(const Project& project, const TableName& table) const {
  return models.empty() || select_models(project, models).models.contains(project.find(table));
}

void refuse_unknown_models(const Project& project, const std::vector<Expectation>& expectations) {
  for (const Expectation& expectation : expectations) {
    try {
      select_models(project, expectation.models);
    } catch (const Error& error) {
      throw Error(Exit::Usage, std::format("--expect {}: {}", expectation.text, error.what()),
                  error.hint());
    }
  }
}

bool has_changes(const TableDiff& diff) { return !describe_differences(diff).empty(); }

std::string find_breach(const Workspace& workspace, const BranchView& view,
                        const Expectation& expectation, const TableDiff& diff,
                        const BranchDiffOptions& options) {
  using enum Expectation::Kind;
  if (!expectation.applies_to(workspace.project(), diff.table)) return {};
  if (expectation.only_counts_rows()) return beyond_count(workspace, view, expectation, diff.table);
  const auto is_table = [&](const std::string& name) {
    return may_stand_for(workspace, name, diff.table);
  };
  if (expectation.kind == Tables && std::ranges::any_of(expectation.names, is_table)) return {};
  // An edit that drops just the newer rows would pass for none.
  if (diff.basis == Basis::StaleTable && expectation.kind != NoSchemaChanges)
    return "the edit cannot be told from newer input; to judge the two together, add --against "
           "main to promote";
  const auto rows = static_cast<double>(diff.differing_rows());
  const auto unless = [](bool holds, const std::string& breach) { return holds ? "" : breach; };
  const std::string share = std::format("{} of {} differ", with_commas(diff.differing_rows()),
                                        counted(diff.rows_before(), "row"));
  switch (expectation.kind) {
    case Tables:
    case NoChanges: return describe_differences(diff);
    case NoSchemaChanges:
      return describe_differences(
          {.table = diff.table, .schema = diff.schema, .ignored = diff.ignored});
    case NoRemovedRows: return unless(diff.removed == 0, counted(diff.removed, "row") + " removed");
    case Columns: return beyond_columns(workspace, view, diff, expectation.names, options);
    case MaxRows: return unless(rows <= expectation.limit, share);
    case MaxPercent:
      return unless(rows * 100 <= expectation.limit * static_cast<double>(diff.rows_before()),
                    share);
    case MinRows:
    case MaxLoss:
    case MaxGrowth: break;
  }
  std::unreachable();
}

}  // namespace reble
