#include "build/table_editor.h"

#include <format>

#include "build/delete_marks.h"
#include "build/output_table.h"
#include "engine/duckdb/sql_text.h"
#include "engine/variant_nulls.h"
#include "iceberg/marking.h"

namespace reble {

TableEditor::TableEditor(DuckDbSession& session, PreparedTable prepared, const TableState& table,
                         const Filter& filter)
    : session_(session),
      prepared_(std::move(prepared)),
      target_(target_in(prepared_)),
      table_(table),
      scan_(plan_scan(session.storage(), with_metadata_columns(table, {{kPositionFieldId, "pos"}}),
                      session.pruning(filter))),
      file_column_("file") {
  while (find_named(target_.schema.fields, file_column_) != nullptr) file_column_ += "_";
  session.bind({"__reble_table"}, scan_, file_column_);
}

std::string TableEditor::all(std::string_view prefix) const {
  return sql::numbered(std::format("{}c", prefix), target_.schema.fields.size());
}

std::string TableEditor::rows() const {
  return std::format("{} AS t({}, pos, file)",
                     scan_.tasks.empty() ? "(SELECT *, 0 FROM __reble_table)" : "__reble_table",
                     all(""));
}

void TableEditor::fold(const std::vector<ScanTask>& files) {
  for (const ScanTask& file : files) {
    const auto known = std::ranges::find(scan_.tasks, file.file.path,
                                         [](const ScanTask& task) { return task.file.path; });
    folded_.insert(known - scan_.tasks.begin());
    if (known == scan_.tasks.end()) scan_.tasks.push_back(file);
  }
}

std::string TableEditor::survivors(const std::vector<size_t>& files) {
  refuse_variant_nulls(session_, session_.storage(), part_of(scan_, files));
  session_.bind({"__reble_touched"}, part_of(scan_, files), file_column_);
  Strings numbers;
  for (const size_t file : files) numbers.push_back(std::to_string(file));
  return std::format(
      "SELECT {} FROM __reble_touched AS t({}, pos, part) ANTI JOIN __reble_doomed AS d "
      "ON d.file = [{}][t.part + 1] AND d.pos = t.pos",
      all("t."), all(""), join(numbers));
}

TableWrite TableEditor::write(const std::string& doomed, const std::string& added,
                              Removal removal) {
  session_.keep("__reble_doomed", doomed.empty() ? "SELECT 0 AS file, 0 AS pos LIMIT 0" : doomed,
                2);
  std::map<size_t, int64_t> losses;
  for (const size_t file : folded_) losses[file] = 0;
  for (const Json& row : session_.rows("SELECT file, count(*) FROM __reble_doomed GROUP BY 1"))
    losses[row[0]] = row[1];
  TableWrite write{.target = prepared_, .start = table_};
  std::vector<size_t> rewritten;
  std::vector<size_t> marked;
  for (const auto& [file, lost] : losses) {
    const ScanTask& task = scan_.tasks.at(file);
    if (removal == Removal::Mark && !folded_.contains(file) &&
        is_worth_marking(target_.table, scan_, task, lost)) {
      marked.push_back(file);
      for (const uint32_t mark : task.deletes) write.removed.insert(scan_.deletes[mark].file.path);
      continue;
    }
    write.removed.insert(task.file.path);
    if (lost != task.file.record_count) rewritten.push_back(file);
  }
  std::ranges::stable_sort(rewritten, {},
                           [&](size_t file) { return scan_.tasks[file].sequence_number; });
  try {
    write.added =
        session_.write({std::format("({}{}) AS q({})",
                                    rewritten.empty() ? "" : survivors(rewritten) + " UNION ALL ",
                                    std::format("({})", added), all("")),
                        target_.schema.fields},
                       target_);
    for (const size_t file : marked)
      write.added.push_back(
          write_marks(session_, target_.table, part_of(scan_, {&file, 1}),
                      std::format("SELECT pos FROM __reble_doomed WHERE file = {}", file)));
  } catch (const Error&) {
    write.remove_files(session_.storage());
    throw;
  }
  return write;
}

Scan files_after(Storage& storage, const TableWrite& write) {
  Scan scan = write.start ? plan_scan(storage, *write.start) : Scan();
  scan.state = {write.target.table, scan.state.snapshot_id, write.target.schema_id};
  std::erase_if(scan.tasks,
                [&](const ScanTask& task) { return write.removed.contains(task.file.path); });
  for (const DataFile& file : write.added) {
    if (file.content == Content::Data) {
      scan.tasks.push_back({file});
      continue;
    }
    // It has all the marks of its file.
    for (ScanTask& task : scan.tasks) {
      if (task.file.path == file.referenced_data_file)
        task.deletes = {static_cast<uint32_t>(scan.deletes.size())};
    }
    scan.deletes.push_back({.file = file});
  }
  return scan;
}

}  // namespace reble
