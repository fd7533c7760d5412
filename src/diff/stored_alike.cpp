#include "diff/stored_alike.h"

#include <format>
#include <ranges>

#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"

namespace reble {
namespace {

constexpr int64_t kBytesComparedAtOnce = 4 << 20;

// One column's pages in one row group.
struct ColumnChunk {
  std::string form;  // All that their meaning depends on.
  int64_t offset = 0;
  int64_t bytes = 0;
};

struct StoredGroup {
  const std::string* file = nullptr;
  int64_t rows = 0;
  std::map<int, ColumnChunk> columns;  // By field id.
};

// Only of DuckDB's files, since some other writers have understated the sizes of chunks.
constexpr const char* kChunksSql =
    "SELECT row_group_id, row_group_num_rows, s.field_id, CAST((m.compression, s.type, "
    "s.type_length, s.repetition_type, s.converted_type, s.scale, s.precision, s.logical_type) AS "
    "VARCHAR), least(nullif(dictionary_page_offset, 0), data_page_offset), total_compressed_size "
    "FROM parquet_metadata({0}) m JOIN (SELECT *, row_number() OVER () - 1 AS leaf FROM "
    "parquet_schema({0}) WHERE coalesce(num_children, 0) = 0) s ON m.column_id = s.leaf WHERE "
    "s.field_id IS NOT NULL AND (SELECT created_by FROM parquet_file_metadata({0})) LIKE 'DuckDB%'";

// None unless they hold exactly the scan's rows.
std::vector<StoredGroup> stored_groups(DuckDbSession& session, const Scan& scan) {
  std::vector<StoredGroup> groups;
  for (const ScanTask& task : scan.tasks) {
    if (!task.deletes.empty() || !same_name(task.file.format, "parquet")) return {};
    const std::string path =
        sql::path(duck::engine_path(session.connection(), session.storage(), task.file.path));
    std::map<int64_t, StoredGroup> own;
    for (const Json& row : session.rows(std::format(kChunksSql, path))) {
      StoredGroup& group = own[row[0]];
      group.file = &task.file.path;
      group.rows = row[1];
      group.columns[row[2]] = {row[3], row[4], row[5]};
    }
    int64_t rows = 0;
    for (StoredGroup& group : own | std::views::values) {
      rows += group.rows;
      groups.push_back(std::move(group));
    }
    if (rows != task.file.record_count) return {};
  }
  return groups;
}

struct TwinColumn {
  std::string name;
  int old_id = 0;
  int new_id = 0;

  [[nodiscard]] bool looks_alike(const StoredGroup& before, const StoredGroup& after) const {
    const auto old = before.columns.find(old_id);
    const auto now = after.columns.find(new_id);
    return old != before.columns.end() && now != after.columns.end() && before.rows == after.rows &&
           old->second.form == now->second.form && old->second.bytes == now->second.bytes;
  }

  [[nodiscard]] bool has_same_bytes(Storage& storage, const StoredGroup& before,
                                    const StoredGroup& after) const {
    const ColumnChunk& old = before.columns.at(old_id);
    const ColumnChunk& now = after.columns.at(new_id);
    for (int64_t done = 0; done < old.bytes; done += kBytesComparedAtOnce) {
      const int64_t length = std::min(kBytesComparedAtOnce, old.bytes - done);
      if (storage.read_range(*before.file, old.offset + done, length) !=
          storage.read_range(*after.file, now.offset + done, length))
        return false;
    }
    return true;
  }
};

}  // namespace

std::set<std::string> columns_stored_alike(DuckDbSession& session, const Scan& before,
                                           const Scan& after) {
  const std::vector<StoredGroup> old_groups = stored_groups(session, before);
  if (old_groups.empty()) return {};
  const std::vector<StoredGroup> new_groups = stored_groups(session, after);
  if (old_groups.size() != new_groups.size()) return {};
  std::vector<TwinColumn> twins;
  for (const Field& column : after.state.schema().fields) {
    const Field* old = find_named(before.state.schema().fields, column.name);
    if (old == nullptr || column.type.nested() || column.type.spatial() || old->type != column.type)
      continue;
    const TwinColumn twin{column.name, old->id, column.id};
    if (std::ranges::equal(old_groups, new_groups, std::bind_front(&TwinColumn::looks_alike, twin)))
      twins.push_back(twin);
  }
  std::vector<std::atomic<bool>> differs(twins.size());
  Storage& storage = session.storage();
  parallel_for(
      old_groups.size() * twins.size(),
      [&](size_t chunk) {
        throw_if_interrupted();
        const size_t group = chunk / twins.size();
        const size_t column = chunk % twins.size();
        if (!differs[column] &&
            !twins[column].has_same_bytes(storage, old_groups[group], new_groups[group]))
          differs[column] = true;
      },
      storage.parallel_reads(*old_groups.front().file));
  std::set<std::string> alike;
  for (size_t column = 0; column < twins.size(); ++column) {
    if (!differs[column]) alike.insert(twins[column].name);
  }
  return alike;
}

}  // namespace reble
