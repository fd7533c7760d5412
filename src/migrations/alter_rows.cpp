#include <format>
#include <ranges>

#include "engine/duckdb/sql_text.h"
#include "iceberg/row_lineage.h"
#include "migrations/apply.h"
#include "migrations/row_values.h"

namespace reble {
namespace {

// The target with further columns: whether the row matches, which NULL does not, and then its new
// values. Each is worked out once, since random() would not give the same again.
std::string evaluated(const ChangeRows& change, const std::string& target) {
  const std::string alias = sql::name(change.alias);
  Strings columns{"*"};
  for (const auto& [index, assignment] : std::views::enumerate(change.assignments))
    columns.push_back(std::format("CASE WHEN __reble_match THEN ({}) END AS {}", assignment.value,
                                  value_column(index)));
  return std::format(
      "(SELECT {0} FROM (SELECT *, coalesce(CAST(({1}) AS BOOLEAN), false) AS __reble_match "
      "FROM {2}) AS {3}) AS {3}",
      join(columns), change.condition, target, alias);
}

// Only the files that hold a matching row are rewritten. Binds the target to those.
std::set<std::string> narrow_to_matching_files(RowWriter& writer, const TableState& state,
                                               const std::string& matching) {
  Scan scan = plan_scan(writer.session().storage(), state);
  if (scan.tasks.empty()) return {};
  writer.session().bind({kTargetRows}, scan, kTargetFile);
  return writer.narrow_target(std::move(scan),
                              std::format("SELECT DISTINCT {} FROM {}", kTargetFile, matching));
}

}  // namespace

void insert_rows(Draft& draft, DraftTable& table, const InsertRows& insert) {
  table.row_changes.emplace_back("insert rows");
  table.row_sql.push_back(join(insert.columns) + insert.query);
  RowWriter writer(draft, table);
  const InsertRows bound{insert.columns, writer.bind_inputs(insert.query)};
  const TablePtr now = table.settled();
  const Schema& schema = now->metadata.current_schema();
  writer.write(inserted_select(writer.session(), schema.fields, bound), schema, {});
}

void change_rows(Draft& draft, DraftTable& table, const ChangeRows& change) {
  const Schema schema = table.schema();
  refuse_own_names(schema.fields);
  const std::string alias = sql::name(change.alias);
  const std::string target = std::format("{} AS {}", kTargetRows, alias);
  const std::string matching = std::format("{} WHERE ({})", target, change.condition);
  RowWriter writer(draft, table);
  DuckDbSession& session = writer.session();
  const TableState rewritten = with_row_lineage(TableState::at_ref(table.settled(), kMain));
  session.bind_empty({kTargetRows}, rewritten.schema().fields);
  writer.bind_inputs("SELECT 1 FROM " + matching);
  for (const Assignment& assignment : change.assignments)
    writer.bind_inputs(std::format("SELECT ({})", assignment.value));
  type_of_value(session, change.condition, target);
  const auto values = new_values(session, schema, change, target);
  note_filled(draft, table, values);

  Strings columns;
  for (const Field& column : schema.fields) {
    const std::string old = alias + "." + sql::name(column.name);
    const std::string value = updated_value(column, old, values);
    columns.push_back(value == old
                          ? old
                          : std::format("CASE WHEN __reble_match THEN {} ELSE {} END", value, old));
  }
  table.row_sql.push_back(evaluated(change, target) + join(columns));
  table.row_changes.push_back(
      std::format("{} rows{}", values.empty() ? "delete" : "update",
                  change.condition == "true" ? "" : " where " + change.condition));
  // A row keeps its id. One that changes takes the sequence number of its new file.
  for (const Field& column : rewritten.schema().fields | std::views::drop(schema.fields.size())) {
    const std::string old = alias + "." + sql::name(column.name);
    columns.push_back(column.id == kRowIdFieldId
                          ? old
                          : std::format("CASE WHEN NOT __reble_match THEN {} END", old));
  }
  table.rely_on(kMain);
  std::set<std::string> replaced{kAnyFile};
  if (writer.reads_rows()) replaced = narrow_to_matching_files(writer, rewritten, matching);
  writer.write(std::format("SELECT {} FROM {}{}", join(columns), evaluated(change, target),
                           values.empty() ? " WHERE NOT __reble_match" : ""),
               rewritten.schema(), std::move(replaced));
}

}  // namespace reble
