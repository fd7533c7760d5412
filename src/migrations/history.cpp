#include "migrations/history.h"

#include <format>

#include "base/unicode.h"
#include "engine/data_writer.h"
#include "engine/duckdb/sql_text.h"
#include "migrations/batched_writes.h"

namespace reble {
namespace {

constexpr size_t kMaxErrorLength = 2000;

TableDefinition table_definition() {
  TableDefinition definition{.properties = {{"write.metadata.metrics.column.version", "full"},
                                            {"write.metadata.metrics.column.namespace", "full"},
                                            {"commit.retry.num-retries", "20"},
                                            {"commit.retry.max-wait-ms", "5000"}}};
  Fields& fields = definition.schema.fields;
  for (const std::string name :
       {"version", "namespace", "description", "applied_at", "status", "error"}) {
    fields.push_back({.id = static_cast<int>(fields.size()) + 1,
                      .name = name,
                      .type = {.kind = Kind::String},
                      .required = name != "description" && name != "error"});
  }
  return definition;
}

void check_columns(const Table& table) {
  const auto text = [](const Fields& fields) { return Type{.fields = fields}.text(); };
  const std::string expected = text(table_definition().schema.fields);
  if (text(table.metadata.current_schema().fields) == expected) return;
  throw Error(
      std::format("table {} does not have the columns of a migration history", table.name.text()),
      "they must be " + expected);
}

std::optional<std::string> text_or_null(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

// The rows travel as one JSON literal, which DuckDB takes far faster than a long VALUES list.
Relation as_relation(const std::vector<HistoryRow>& rows, const Fields& columns) {
  Json list = Json::array();
  for (const HistoryRow& row : rows)
    list.push_back(Json::array({row.version, row.space, or_null(row.description), row.applied_at,
                                row.status, or_null(row.error)}));
  return {
      std::format(
          R"((SELECT r[1], r[2], r[3], r[4], r[5], r[6] FROM (SELECT unnest(from_json({}, '[["VARCHAR"]]')) AS r)) AS q({}))",
          sql::text(dump_json(list)), sql::numbered("c", columns.size())),
      columns};
}

}  // namespace

std::string history_error(std::string_view text) {
  return std::string(utf8_prefix(text, kMaxErrorLength));
}

Json to_json(const HistoryRow& row) {
  return {{"version", row.version},
          {"namespace", row.space},
          {"description", or_null(row.description)},
          {"applied_at", row.applied_at},
          {"status", row.status},
          {"error", or_null(row.error)}};
}

DuckDbSession& History::session() {
  return session_ ? *session_ : session_.emplace(engine_, warehouse_.storage);
}

const std::vector<HistoryRow>& History::all_rows(const TablePtr& table) {
  const SnapshotId head = table ? table->metadata.head(kMain) : std::nullopt;
  if (table) check_columns(*table);
  if (head == known_snapshot_) return known_rows_;
  std::vector<HistoryRow> rows;
  if (head) {
    session().bind_table({"history"}, TableState::at_ref(table, kMain), {});
    for (const Json& row : session().rows("FROM history"))
      rows.push_back({row[0], row[1], text_or_null(row[2]), row[3], row[4], text_or_null(row[5])});
  }
  known_snapshot_ = head;
  return known_rows_ = std::move(rows);
}

HistoryRows History::rows(const TablePtr& table, const std::string& space) {
  HistoryRows latest;
  for (const HistoryRow& row : all_rows(table)) {
    if (row.space == space && row.applied_at >= latest[row.version].applied_at)
      latest[row.version] = row;
  }
  return latest;
}

void History::write(Transaction& transaction, const TablePtr& table,
                    const std::vector<HistoryRow>& rows) {
  std::vector<HistoryRow> all = all_rows(table);
  for (const HistoryRow& row : rows) {
    std::erase_if(all, [&](const HistoryRow& old) {
      return old.version == row.version && old.space == row.space;
    });
    all.push_back(row);
  }
  // All the rows go into one file, so that reading them stays quick however many there are.
  const Table target = table ? *table : transaction.create(name_, table_definition());
  const Schema& schema = target.metadata.current_schema();
  const auto files =
      write_data_files(session(), as_relation(all, schema.fields), {target.metadata, schema});
  for (const DataFile& file : files) transaction.own_file(name_, file.path);
  BatchedWrites manifests(warehouse_.storage);
  Strings locations;
  const Snapshot snapshot = write_snapshot(manifests, target.metadata,
                                           {.parent_id = target.metadata.head(kMain),
                                            .parent_files = ParentFiles::Drop,
                                            .files = files,
                                            .schema_id = schema.id,
                                            .now_ms = transaction.now_ms()},
                                           locations);
  for (const std::string& location : locations) transaction.own_file(name_, location);
  manifests.flush();
  transaction.change(target).updates.emplace_back(AddSnapshot{snapshot});
  transaction.move_branch(target, kMain, snapshot.id);
  known_snapshot_ = snapshot.id;
  known_rows_ = std::move(all);
}

}  // namespace reble
