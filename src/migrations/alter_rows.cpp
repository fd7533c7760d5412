#include <format>
#include <ranges>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"
#include "iceberg/row_lineage.h"
#include "migrations/apply.h"
#include "migrations/assignment.h"
#include "migrations/columns.h"
#include "query/query_facts.h"

namespace reble {
namespace {

constexpr const char* kTarget = "__reble_target";
constexpr const char* kFileColumn = "__reble_file";

void put_on_main(DraftTable& table, const Snapshot& snapshot) {
  Ref main = snapshot.parent_id ? table.metadata().refs.at(kMain) : Ref();
  main.snapshot_id = snapshot.id;
  table.rely_on(kMain);
  table.update({AddSnapshot{snapshot}, SetRef{kMain, main}});
}

// One statement's session, in which each table that it names stands for its rows in the draft.
class RowWriter {
 public:
  RowWriter(Draft& draft, DraftTable& table)
      : draft_(draft), table_(table), session_(draft.engine(), draft.warehouse().storage) {
    const auto earlier = draft.committed_snapshots.find(draft.snapshot_ids.size());
    if (earlier != draft.committed_snapshots.end() &&
        earlier->second.parent_id == table.metadata().head(kMain))
      committed_ = &earlier->second;
    draft.snapshot_ids.push_back(0);
  }

  DuckDbSession& session() { return session_; }
  [[nodiscard]] bool reads_rows() const {
    return !draft_.options().preview && committed_ == nullptr;
  }

  void bind_inputs(const std::string& sql) {
    try {
      for (const Strings& name : analyse(parse_query(draft_.engine(), sql, "")).tables) {
        if (name.back() != kTarget) bind(name, draft_.existing(name));
      }
    } catch (const Error& error) {
      if (error.code() != Exit::BadModel) throw;
      // Its place is one in SQL of our making.
      const std::string message = split(error.what(), '\n').front();
      throw Error(message.substr(message.find(' ') + 1), error.hint());
    }
  }

  void write(const std::string& select, const Schema& schema, std::set<std::string> replaced) {
    const TablePtr now = table_.settled();
    const Relation rows{
        std::format("({}) AS q({})", select, sql::numbered("c", schema.fields.size())),
        schema.fields};
    session_.describe("FROM " + rows.from);
    std::vector<DataFile> files;
    if (reads_rows()) {
      files = write_data_files(session_, rows, {now->metadata, schema});
      for (const DataFile& file : files) table_.written.push_back(file.path);
      if (files.empty() && replaced.empty()) return;
    }
    if (committed_ != nullptr) {
      put_on_main(table_, *committed_);
    } else {
      append_snapshot(draft_, table_, {.files = files, .removed = std::move(replaced)});
    }
    draft_.snapshot_ids.back() = table_.metadata().head(kMain).value_or(0);
  }

 private:
  void bind(const Strings& name, DraftTable& input) {
    // If the revision changes it as well, no row may arrive between the two.
    input.rely_on(kMain);
    for (DraftTable& source : draft_.tables()) {
      if (&source != &table_ && (&source == &input || source.readers.contains(&input)))
        source.readers.insert(&table_);
    }
    if (reads_rows()) {
      session_.bind_table(name, TableState::at_ref(input.settled(), kMain), {});
    } else {
      session_.bind_empty(name, input.schema().fields);
    }
  }

  Draft& draft_;
  DraftTable& table_;
  DuckDbSession session_;
  const Snapshot* committed_ = nullptr;
};

// Only some files are read, so an expression must give one value from one row. DuckDB allows no
// window, aggregate or unnest in a WHERE clause, which makes that the test.
Type type_of(DuckDbSession& session, const std::string& expression, const std::string& from) {
  const Fields columns = session.describe(std::format("SELECT ({}) FROM {}", expression, from));
  const Error not_of_one_row(std::format("{} is not one value for each row", expression),
                             "put a window, an aggregate or unnest in a subquery");
  if (columns.size() != 1) throw Error(not_of_one_row);
  try {
    session.describe(std::format("SELECT 1 FROM {} WHERE ({}) IS NULL", from, expression));
  } catch (const Error& error) {
    throw Error(error.code() == Exit::Interrupted ? error : not_of_one_row);
  }
  return columns[0].type;
}

std::string value_column(size_t index) { return std::format("__reble_value{}", index); }

// The SQL for each assigned field, by id.
std::map<int, std::string> new_values(DuckDbSession& session, const Schema& schema,
                                      const ChangeRows& change, const std::string& from) {
  std::map<int, std::string> values;
  for (auto [column, value] : change.assignments) {
    if (column.size() > 1 && same_name(column[0], change.alias) &&
        find_column(schema.fields, column).empty())
      column.erase(column.begin());
    const auto path = column_at(schema.fields, column);
    const Field& field = *path.back();
    const auto overlaps = [&](const auto& other) {
      return std::ranges::contains(path, other.first, &Field::id) ||
             !path_to(field.type.fields, other.first).empty();
    };
    if (std::ranges::any_of(values, overlaps))
      throw Error(std::format("column {} is set twice", dotted_name(path)));
    if (std::ranges::any_of(path, [&](const Field* step) {
          return step != &field && step->type.kind != Kind::Struct;
        }))
      throw Error(std::format("{} is within a list or map", dotted_name(path)),
                  "set the whole column");
    const std::string given = value_column(values.size());
    values[field.id] = assigned(given, type_of(session, value, from), field);
  }
  return values;
}

std::string updated(const Field& field, const std::string& old,
                    const std::map<int, std::string>& values) {
  if (values.contains(field.id)) return values.at(field.id);
  Strings parts;
  bool changes = false;
  for (const Field& part : field.type.kind == Kind::Struct ? field.type.fields : Fields()) {
    const std::string old_part = std::format("struct_extract({}, {})", old, sql::text(part.name));
    const std::string value = updated(part, old_part, values);
    changes = changes || value != old_part;
    parts.push_back(std::format("{} := {}", sql::name(part.name), value));
  }
  return changes ? std::format("struct_pack({})", join(parts)) : old;
}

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
std::set<std::string> narrow_to_matching_files(DuckDbSession& session, const TableState& state,
                                               const std::string& matching) {
  Scan scan = plan_scan(session.storage(), state);
  if (scan.tasks.empty()) return {};
  session.bind({kTarget}, scan, kFileColumn);
  std::set<std::string> paths;
  for (const Json& row :
       session.rows(std::format("SELECT DISTINCT {} FROM {}", kFileColumn, matching)))
    paths.insert(scan.tasks.at(row[0].get<size_t>()).file.path);
  std::erase_if(scan.tasks, [&](const ScanTask& task) { return !paths.contains(task.file.path); });
  refuse_variant_nulls(session, session.storage(), scan);
  session.bind({kTarget}, scan);
  return paths;
}

}  // namespace

void append_snapshot(Draft& draft, DraftTable& table, SnapshotRequest request) {
  const TablePtr now = table.settled();
  const TableMetadata& metadata = now->metadata;
  request.parent_id = metadata.head(kMain);
  request.schema_id = metadata.current_schema_id;
  request.now_ms = draft.warehouse().clock();
  Snapshot snapshot;
  if (draft.options().preview) {
    const Snapshot* head = metadata.snapshot(request.parent_id);
    if (head != nullptr && request.parent_files == ParentFiles::Keep) snapshot = *head;
    snapshot.id = random_positive_id();
    snapshot.parent_id = request.parent_id;
    if (request.parent_files == ParentFiles::Keep)
      snapshot.summary[kPreviewSpecKey] = std::to_string(metadata.default_spec_id);
    if (!request.removed.empty()) snapshot.summary[kPreviewRewritesKey] = "true";
  } else {
    snapshot = write_snapshot(draft.warehouse().storage, metadata, request, table.written);
  }
  put_on_main(table, snapshot);
}

void insert_rows(Draft& draft, DraftTable& table, const InsertRows& insert) {
  const Fields columns = table.schema().fields;
  std::vector<int> targets;
  for (const std::string& name : insert.columns) {
    const int id = column_at(columns, {name})[0]->id;
    if (std::ranges::contains(targets, id))
      throw Error(std::format("column {} is named twice", name));
    targets.push_back(id);
  }
  if (targets.empty()) targets.append_range(columns | std::views::transform(&Field::id));

  table.row_changes.emplace_back("insert rows");
  table.row_sql.push_back(join(insert.columns) + insert.query);
  RowWriter writer(draft, table);
  writer.bind_inputs(insert.query);
  const Fields given = writer.session().describe(insert.query);
  if (given.size() != targets.size()) {
    throw Error(std::format("INSERT has {} for {}", counted(std::ssize(given), "value"),
                            counted(std::ssize(targets), "column")),
                "name the columns, as in INSERT INTO t (a, b)");
  }
  Strings values;
  for (const Field& column : columns) {
    const size_t at = std::ranges::find(targets, column.id) - targets.begin();
    values.push_back(at == targets.size()
                         ? duck::default_sql(column.type, column.write_default)
                         : assigned(std::format("given.c{}", at), given[at].type, column));
  }
  const TablePtr now = table.settled();
  writer.write(std::format("SELECT {} FROM ({}) AS given({})", join(values), insert.query,
                           sql::numbered("c", given.size())),
               now->metadata.current_schema(), {});
}

void change_rows(Draft& draft, DraftTable& table, const ChangeRows& change) {
  const Schema schema = table.schema();
  for (const Field& column : schema.fields) {
    if (lower(column.name).starts_with("__reble_"))
      throw Error(std::format("column {} has a name that UPDATE and DELETE need", column.name),
                  "rename it first");
  }
  const std::string alias = sql::name(change.alias);
  const std::string target = std::format("{} AS {}", kTarget, alias);
  const std::string matching = std::format("{} WHERE ({})", target, change.condition);
  RowWriter writer(draft, table);
  DuckDbSession& session = writer.session();
  const TableState rewritten = with_row_lineage(TableState::at_ref(table.settled(), kMain));
  session.bind_empty({kTarget}, rewritten.schema().fields);
  writer.bind_inputs("SELECT 1 FROM " + matching);
  for (const Assignment& assignment : change.assignments)
    writer.bind_inputs(std::format("SELECT ({})", assignment.value));
  type_of(session, change.condition, target);
  const auto values = new_values(session, schema, change, target);
  for (DroppedColumn& column : draft.revivable) {
    if (column.table_uuid == table.metadata().uuid && values.contains(column.field.id))
      column.values_lost = false;
  }

  Strings columns;
  for (const Field& column : schema.fields) {
    const std::string old = alias + "." + sql::name(column.name);
    const std::string value = updated(column, old, values);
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
  std::set<std::string> replaced{"whichever files match"};
  if (writer.reads_rows()) replaced = narrow_to_matching_files(session, rewritten, matching);
  writer.write(std::format("SELECT {} FROM {}{}", join(columns), evaluated(change, target),
                           values.empty() ? " WHERE NOT __reble_match" : ""),
               rewritten.schema(), std::move(replaced));
}

}  // namespace reble
