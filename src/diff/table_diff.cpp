#include "diff/table_diff.h"

#include <format>

#include "base/error.h"
#include "diff/change_summary.h"
#include "diff/delta_export.h"
#include "diff/row_diff.h"
#include "diff/sides.h"
#include "diff/stored_delta.h"

namespace reble {
namespace {

// The key as the table spells it, or none when the rows cannot be matched by it.
Strings usable_key(const Strings& key, const Fields& before, const Fields& after,
                   Strings& warnings) {
  Strings columns;
  for (const std::string& name : key) {
    const Field* column = find_named(after, name);
    if (column == nullptr) {
      throw Error(Exit::MissingKey, std::format("the key {} is not a column", name),
                  "correct '-- key:' in the model, or diff.keys in reble.yml");
    }
    if (!std::ranges::contains(columns, column->name)) columns.push_back(column->name);
  }
  for (const std::string& name : columns) {
    if (find_named(before, name) != nullptr) continue;
    warnings.push_back(std::format("the key column {} is new", name));
    return {};
  }
  return columns;
}

void diff_on_duckdb(Engine& engine, Storage& storage, const TableState& before,
                    const TableState& after, const DiffOptions& options, TableDiff& diff) {
  const Fields& new_columns = after.schema().fields;
  const Fields& old_columns = before.table ? before.schema().fields : new_columns;
  DuckDbSession session(engine, storage);
  session.compare_exactly();
  const bool needs_whole_values =
      !options.sample_limit || !options.export_file.empty() || !options.rows_file.empty();
  Sides sides =
      bind_sides(session, before, after, diff, options.in_step_from_rows, !needs_whole_values);
  SparedColumns* spared = sides.spared ? &*sides.spared : nullptr;
  diff.rows_after = sides.paired_rows;
  const std::string counted_rows =
      diff_rows(session, old_columns, new_columns, options, sides.key_repeats, diff,
                needs_whole_values ? KeptValues::Whole : KeptValues::Shortened, spared);
  if (!options.export_file.empty())
    export_delta(session, old_columns, new_columns, diff.key, counted_rows, options.export_file);
  if (!options.rows_file.empty() && diff.differing_rows() <= options.most_rows_in_file)
    store_delta(session, old_columns, new_columns, options, diff, counted_rows);
  if (options.with_summary) summarise_change(session, before, after, counted_rows, diff, spared);
}

}  // namespace

TableDiff diff_table(Engine& engine, Storage& storage, const TableState& before,
                     const TableState& after, const DiffOptions& options) {
  TableDiff diff{.table = after.table->name, .engine = options.engine};
  const Fields& new_columns = after.schema().fields;
  const Fields& old_columns = before.table ? before.schema().fields : new_columns;
  diff.schema = diff_schemas(before.table ? old_columns : Fields(), new_columns);
  try {
    diff.key = usable_key(options.key, old_columns, new_columns, diff.warnings);
  } catch (const Error& error) {
    throw error.at("table " + diff.table.text());
  }
  for (const Field& column : new_columns) diff.ignored.push_back(column.name);
  diff.ignored.append_range(diff.schema.removed);
  std::erase_if(diff.ignored, [&](const std::string& column) {
    return !options.leniency.ignores(diff.table, column);
  });
  if (options.schema_only) return diff;
  if (std::ranges::find_first_of(diff.key, diff.ignored) != diff.key.end()) diff.key.clear();
  if (diff.key.empty()) {
    diff.warnings.emplace_back(
        "no key, so whole rows are compared (full-hash compare) and a changed "
        "row counts as one removed and one added");
  }

  if (options.engine == EngineKind::DuckDb) {
    diff_on_duckdb(engine, storage, before, after, options, diff);
    return diff;
  }
  const auto session = open_session(engine, options.engine, storage);
  session->bind_table({"after"}, after, {});
  if (before.table) {
    session->bind_table({"before"}, before, {});
  } else {
    session->bind_empty({"before"}, new_columns);
  }
  const std::string counted_rows =
      diff_rows(*session, old_columns, new_columns, options, false, diff);
  if (options.with_summary) summarise_change(*session, before, after, counted_rows, diff);
  return diff;
}

Json counts_of(const TableDiff& diff) {
  return {{"added", diff.added},
          {"removed", diff.removed},
          {"changed", diff.changed},
          {"rows_before", diff.rows_before()},
          {"rows_after", diff.rows_after},
          {"schema_delta", to_json(diff.schema)},
          {"columns_changed", diff.columns_changed},
          {"last_digit_rows", diff.last_digits.rows}};
}

Json to_json(const TableDiff& diff) {
  static constexpr std::array kBases{"table", "sql", "stale table"};
  const bool keyed = !diff.key.empty();
  Json changes = Json::array();
  for (size_t i = 0; i < diff.changed_rows.size(); ++i) {
    changes.push_back(
        {{"columns", diff.changed_columns[i]}, {"before", diff.changed_rows_before[i]}});
  }
  Json json = {{"table", diff.table.text()},
               {"engine", name_of(diff.engine)},
               {"key_columns", keyed ? Json(diff.key) : Json()},
               {"added", diff.added},
               {"removed", diff.removed},
               {"changed", diff.changed},
               {"unchanged",
                keyed ? diff.rows_after - diff.added - diff.changed - diff.last_digits.rows : 0},
               {"rows_before", diff.rows_before()},
               {"rows_after", diff.rows_after},
               {"schema_delta", to_json(diff.schema)},
               {"columns_changed", diff.columns_changed},
               {"last_digits",
                {{"rows", diff.last_digits.rows},
                 {"columns", diff.last_digits.columns},
                 {"example", diff.last_digits.example}}},
               {"tolerance", diff.tolerance},
               {"ignored_columns", diff.ignored},
               {"baseline", kBases.at(static_cast<size_t>(diff.basis))},
               {"baseline_note", diff.basis_note.empty() ? Json() : Json(diff.basis_note)},
               {"newer_input", diff.newer_input},
               {"warning", diff.warnings.empty() ? Json() : Json(join(diff.warnings, "; "))},
               {"samples",
                {{"added", diff.added_rows},
                 {"removed", diff.removed_rows},
                 {"changed", diff.changed_rows}}},
               {"changed_from", changes}};
  if (!diff.distributions.is_null()) json["distributions"] = diff.distributions;
  if (!diff.totals.is_null())
    json.update({{"concentrations", diff.concentrations}, {"totals", diff.totals}});
  return json;
}

}  // namespace reble
