#include "migrations/row_writer.h"

#include <format>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "engine/duckdb/optimiser_faults.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"
#include "migrations/apply.h"
#include "query/query_facts.h"

namespace reble {
namespace {

void put_on_main(DraftTable& table, const Snapshot& snapshot) {
  Ref main = snapshot.parent_id ? table.metadata().refs.at(kMain) : Ref();
  main.snapshot_id = snapshot.id;
  table.rely_on(kMain);
  table.update({AddSnapshot{snapshot}, SetRef{kMain, main}});
}

QueryFacts facts_of_rows(Draft& draft, const std::string& query) {
  try {
    return analyse(parse_query(draft.engine(), query, ""));
  } catch (const Error& error) {
    if (error.code() != Exit::BadModel) throw;
    // Its place is one in SQL of our making.
    const std::string message = split(error.what(), '\n').front();
    throw Error(message.substr(message.find(' ') + 1), error.hint());
  }
}

}  // namespace

RowWriter::RowWriter(Draft& draft, DraftTable& table)
    : draft_(draft), table_(table), session_(draft.engine(), draft.warehouse().storage) {
  const auto earlier = draft.committed_snapshots.find(draft.snapshot_ids.size());
  if (earlier != draft.committed_snapshots.end() &&
      earlier->second.parent_id == table.metadata().head(kMain))
    committed_ = &earlier->second;
  draft.snapshot_ids.push_back(0);
}

std::string RowWriter::bind_inputs(const std::string& query) {
  const QueryFacts facts = facts_of_rows(draft_, query);
  for (const Strings& name : facts.tables) {
    if (name.back() != kTargetRows) bind(name, draft_.existing(name));
  }
  duck::avoid_optimiser_faults(session_.connection(), query);
  return facts.guarded.empty() ? query : facts.guarded;
}

void RowWriter::bind(const Strings& name, DraftTable& input) {
  reads_own_table_ = reads_own_table_ || &input == &table_;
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

std::set<std::string> RowWriter::narrow_target(Scan scan, const std::string& file_numbers,
                                               std::string_view file_column) {
  std::set<std::string> paths;
  for (const Json& row : session_.rows(file_numbers))
    paths.insert(scan.tasks.at(row[0].get<size_t>()).file.path);
  std::erase_if(scan.tasks, [&](const ScanTask& task) { return !paths.contains(task.file.path); });
  refuse_variant_nulls(session_, session_.storage(), scan);
  session_.bind({kTargetRows}, scan, file_column);
  return paths;
}

std::vector<DataFile> RowWriter::write_files(const std::string& select, const Schema& schema) {
  const TablePtr now = table_.settled();
  const Relation rows{
      std::format("({}) AS q({})", select, sql::numbered("c", schema.fields.size())),
      schema.fields};
  session_.describe("FROM " + rows.from);
  if (!reads_rows()) return {};
  std::vector<DataFile> files = write_data_files(session_, rows, {now->metadata, schema});
  for (const DataFile& file : files) table_.written.push_back(file.path);
  return files;
}

void RowWriter::finish(SnapshotRequest request) {
  if (reads_rows() && request.files.empty() && request.removed.empty() &&
      request.parent_files == ParentFiles::Keep)
    return;
  if (committed_ != nullptr) {
    put_on_main(table_, *committed_);
  } else {
    append_snapshot(draft_, table_, std::move(request));
  }
  draft_.snapshot_ids.back() = table_.metadata().head(kMain).value_or(0);
}

void RowWriter::write(const std::string& select, const Schema& schema,
                      std::set<std::string> replaced) {
  const std::vector<DataFile> files = write_files(select, schema);
  finish({.files = files, .removed = std::move(replaced)});
}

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

Fields columns_of_query(Draft& draft, const std::string& query) {
  DuckDbSession session(draft.engine(), draft.warehouse().storage);
  for (const Strings& name : facts_of_rows(draft, query).tables)
    session.bind_empty(name, draft.existing(name).schema().fields);
  Fields columns = session.describe(query);
  check_storable(columns);
  return columns;
}

void refuse_own_names(const Fields& columns) {
  for (const Field& column : columns) {
    if (lower(column.name).starts_with("__reble_"))
      throw Error(std::format("column {} has a name that statements about rows need", column.name),
                  "rename it first");
  }
}

}  // namespace reble
