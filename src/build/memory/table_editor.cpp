#include "build/memory/table_editor.h"

#include <format>

#include "engine/data_writer.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// A smaller file is written again in no time, which spares every reader a delete file.
constexpr int64_t kLeastMarkedBytes = 8 << 20;
constexpr size_t kMostDeleteFiles = 8;
constexpr int64_t kRowsForEachMark = 4;

// The specification's columns of a position delete file.
constexpr int kDeletedPathId = 2147483546;
constexpr int kDeletedPositionId = 2147483545;

}  // namespace

TableEditor::TableEditor(Stepper& step, const TableState& table, const Filter& filter)
    : step_(step),
      table_(table),
      scan_(plan_scan(step.session.storage(),
                      with_metadata_columns(table, {{kPositionFieldId, "pos"}}),
                      step.session.pruning(filter))),
      file_column_("file") {
  while (find_named(step.columns(), file_column_) != nullptr) file_column_ += "_";
  step.session.bind({"__reble_table"}, scan_, file_column_);
}

std::string TableEditor::rows() const {
  return std::format("{} AS t({}, pos, file)",
                     scan_.tasks.empty() ? "(SELECT *, 0 FROM __reble_table)" : "__reble_table",
                     step_.all());
}

bool TableEditor::is_worth_marking(const ScanTask& task, int64_t doomed) const {
  const TableMetadata& table = step_.target.table;
  for (const uint32_t position : task.deletes) doomed += scan_.deletes[position].file.record_count;
  const int64_t full_size =
      number_property(table.properties, "write.target-file-size-bytes", INT64_MAX);
  // Version 1 has no delete files, and version 3 has deletion vectors in their place.
  return table.format_version == 2 &&
         !same_name(property(table.properties, "write.merge.mode"), "copy-on-write") &&
         task.file.size_bytes >= std::min(kLeastMarkedBytes, full_size / 8) &&
         task.deletes.size() < kMostDeleteFiles &&
         doomed * kRowsForEachMark <= task.file.record_count;
}

std::string TableEditor::survivors(const std::vector<size_t>& files) {
  step_.session.bind({"__reble_touched"}, part_of(scan_, files), file_column_);
  Strings numbers;
  for (const size_t file : files) numbers.push_back(std::to_string(file));
  return std::format(
      "SELECT {} FROM __reble_touched AS t({}, pos, part) ANTI JOIN __reble_doomed AS d "
      "ON d.file = [{}][t.part + 1] AND d.pos = t.pos",
      step_.all("t."), step_.all(), join(numbers));
}

std::vector<DataFile> TableEditor::write_marks(size_t file) {
  const DataFile& data = scan_.tasks[file].file;
  const Schema schema{.fields = {{kDeletedPathId, "file_path", {.kind = Kind::String}, true},
                                 {kDeletedPositionId, "pos", {.kind = Kind::Long}, true}}};
  // Readers tell from the whole path in its bounds which data file it is for.
  TableMetadata table = step_.target.table;
  table.properties["write.metadata.metrics.default"] = "full";
  table.properties.erase("write.target-file-size-bytes");
  const PartitionSpec unpartitioned;
  const SortOrder unsorted;
  std::vector<DataFile> marks = write_data_files(
      step_.session,
      {std::format(
           "(SELECT {}, pos FROM __reble_doomed WHERE file = {} ORDER BY pos ASC) AS q(c0, c1)",
           sql::text(data.path), file),
       schema.fields},
      {table, schema, 0, unpartitioned, unsorted});
  for (DataFile& mark : marks) {
    mark.content = Content::PositionDeletes;
    mark.spec_id = data.spec_id;
    mark.partition = data.partition;
    mark.referenced_data_file = data.path;
  }
  return marks;
}

TableWrite TableEditor::write(const std::string& doomed, const std::string& added,
                              Removal removal) {
  DuckDbSession& session = step_.session;
  session.keep("__reble_doomed", doomed, 2);
  TableWrite write{.target = step_.prepared, .start = table_, .memory = step_.memory};
  std::vector<size_t> rewritten;
  std::vector<size_t> marked;
  for (const Json& row :
       session.rows("SELECT file, count(*) FROM __reble_doomed GROUP BY 1 ORDER BY 1")) {
    const ScanTask& task = scan_.tasks.at(row[0].get<size_t>());
    if (removal == Removal::Mark && is_worth_marking(task, row[1])) {
      marked.push_back(row[0]);
      continue;
    }
    write.removed.insert(task.file.path);
    if (row[1] != task.file.record_count) rewritten.push_back(row[0]);
  }
  try {
    write.added = session.write(
        step_.relation(rewritten.empty()
                           ? added
                           : std::format("{} UNION ALL ({})", survivors(rewritten), added)),
        step_.target);
    for (const size_t file : marked) write.added.append_range(write_marks(file));
  } catch (const Error&) {
    for (const DataFile& file : write.added) session.storage().remove(file.path);
    throw;
  }
  return write;
}

}  // namespace reble
