#include <format>
#include <ranges>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "migrations/apply.h"
#include "migrations/columns.h"
#include "models/query_facts.h"

namespace reble {
namespace {

constexpr const char* kTarget = "__reble_target";
constexpr const char* kFileColumn = "__reble_file";

// A session in which each table that a query names stands for its rows in the draft.
class DraftSession {
 public:
  explicit DraftSession(Draft& draft)
      : draft_(draft), session_(draft.engine(), draft.warehouse().storage) {}

  Session& session() { return session_; }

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

  void bind(const Strings& name, DraftTable& table) {
    if (draft_.options().preview) {
      session_.bind_empty(name, table.schema().fields);
    } else {
      session_.bind_table(name, TableState::at_ref(table.settled(), kMain), {});
    }
  }

 private:
  Draft& draft_;
  Session session_;
};

// Engines disagree on whether 1.5 becomes 1 or 2, so it becomes neither.
std::string assigned(const std::string& value, const Type& from, const Field& to) {
  std::string converted = sql::cast(value, to.type);
  const bool to_whole = to.type.kind == Kind::Int || to.type.kind == Kind::Long;
  if (!to_whole || (!from.floating() && from.scale == 0)) return converted;
  return std::format(
      "CASE WHEN {0} <> trunc({0}) THEN error({1}) ELSE {2} END", value,
      sql::text(std::format("column {} takes whole numbers; use round() or trunc()", to.name)),
      converted);
}

void write_rows(Draft& draft, DraftTable& table, Session& session, const std::string& select,
                std::set<std::string> replaced) {
  const TablePtr now = table.settled();
  const Schema& schema = now->metadata.current_schema();
  const Relation rows{
      std::format("({}) AS q({})", select, sql::numbered("c", schema.fields.size())),
      schema.fields};
  session.describe("FROM " + rows.from);
  std::vector<DataFile> files;
  if (!draft.options().preview) {
    files = write_data_files(session, rows, {now->metadata, schema});
    for (const DataFile& file : files) table.written.push_back(file.path);
    if (files.empty() && replaced.empty()) return;
  }
  append_snapshot(draft, table, {.files = files, .removed = std::move(replaced)});
}

// The SQL for each assigned field, by id.
std::map<int, std::string> new_values(Session& session, const Schema& schema,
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
    const Type type = session.describe(std::format("SELECT ({}) FROM {}", value, from))[0].type;
    values[field.id] = assigned("(" + value + ")", type, field);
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

// Only the files that hold a matching row are rewritten. Binds the target to those.
std::set<std::string> narrow_to_matching_files(Draft& draft, DraftTable& table, Session& session,
                                               const std::string& matching) {
  Scan scan = plan_scan(draft.warehouse().storage, TableState::at_ref(table.settled(), kMain));
  if (scan.tasks.empty()) return {};
  session.bind({kTarget}, scan, kFileColumn);
  std::set<std::string> paths;
  for (const Json& row :
       session.rows(std::format("SELECT DISTINCT {} FROM {}", kFileColumn, matching)))
    paths.insert(scan.tasks.at(row[0].get<size_t>()).file.path);
  std::erase_if(scan.tasks, [&](const ScanTask& task) { return !paths.contains(task.file.path); });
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
    if (const Snapshot* head = metadata.snapshot(request.parent_id)) snapshot = *head;
    snapshot.id = random_positive_id();
    snapshot.parent_id = request.parent_id;
    snapshot.summary = {{kPreviewSpecKey, std::to_string(metadata.default_spec_id)}};
  } else {
    snapshot = write_snapshot(draft.warehouse().storage, metadata, request, table.written);
  }
  Ref main = request.parent_id ? metadata.refs.at(kMain) : Ref();
  main.snapshot_id = snapshot.id;
  table.rely_on(kMain);
  table.update({AddSnapshot{snapshot}, SetRef{kMain, main}});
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
  DraftSession inputs(draft);
  inputs.bind_inputs(insert.query);
  const Fields given = inputs.session().describe(insert.query);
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
  write_rows(draft, table, inputs.session(),
             std::format("SELECT {} FROM ({}) AS given({})", join(values), insert.query,
                         sql::numbered("c", given.size())),
             {});
}

void change_rows(Draft& draft, DraftTable& table, const ChangeRows& change) {
  const Schema schema = table.schema();
  const std::string alias = sql::name(change.alias);
  const std::string target = std::format("{} AS {}", kTarget, alias);
  const std::string matching = std::format("{} WHERE ({})", target, change.condition);
  DraftSession inputs(draft);
  Session& session = inputs.session();
  session.bind_empty({kTarget}, schema.fields);
  inputs.bind_inputs("SELECT 1 FROM " + matching);
  for (const Assignment& assignment : change.assignments)
    inputs.bind_inputs(std::format("SELECT ({})", assignment.value));
  session.describe("SELECT 1 FROM " + matching);
  const auto values = new_values(session, schema, change, target);

  // The condition is worked out once for each row, and NULL counts as no match.
  const std::string marked = std::format(
      "(SELECT *, coalesce(CAST(({}) AS BOOLEAN), false) AS __reble_match FROM {}) AS {}",
      change.condition, target, alias);
  Strings columns;
  for (const Field& column : schema.fields) {
    const std::string old = alias + "." + sql::name(column.name);
    const std::string value = updated(column, old, values);
    columns.push_back(value == old
                          ? old
                          : std::format("CASE WHEN __reble_match THEN {} ELSE {} END", value, old));
  }
  std::set<std::string> replaced;
  table.row_changes.push_back(
      std::format("{} rows{}", values.empty() ? "delete" : "update",
                  change.condition == "true" ? "" : " where " + change.condition));
  table.rely_on(kMain);
  if (!draft.options().preview)
    replaced = narrow_to_matching_files(draft, table, session, matching);
  write_rows(draft, table, session,
             std::format("SELECT {} FROM {}{}", join(columns), marked,
                         values.empty() ? " WHERE NOT __reble_match" : ""),
             std::move(replaced));
}

}  // namespace reble
