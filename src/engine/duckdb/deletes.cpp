#include "engine/duckdb/deletes.h"

#include <format>
#include <ranges>
#include <set>
#include <unordered_map>

#include "base/ids.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/delete_index.h"

namespace reble::duck {
namespace {

// Enough for any choice among two billion rows.
constexpr int64_t kMaxVectorMib = 256;

template <typename T>
std::span<T> values_of(duckdb_vector vector, size_t rows) {
  return {static_cast<T*>(duckdb_vector_get_data(vector)), rows};
}

// (file index, row number) -> whether the row is still there.
class KeepsRow : public RowFunction {
 public:
  explicit KeepsRow(std::vector<std::shared_ptr<Positions>> by_file)
      : by_file_(std::move(by_file)) {}

  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override {
    const auto files = values_of<uint64_t>(arguments[0], rows);
    const auto numbers = values_of<int64_t>(arguments[1], rows);
    const auto kept = values_of<bool>(result, rows);
    for (size_t start = 0, end = 0; start < rows; start = end) {
      while (end < rows && files[end] == files[start]) ++end;
      if (const auto& deleted = by_file_.at(files[start])) {
        deleted->mark_kept(numbers.subspan(start, end - start), kept.subspan(start));
      } else {
        std::ranges::fill(kept.subspan(start, end - start), true);
      }
    }
  }

 private:
  std::vector<std::shared_ptr<Positions>> by_file_;
};

bool holds_field(const std::vector<FileField>& fields, int64_t id) {
  return std::ranges::any_of(fields, [&](const FileField& field) {
    return field.id == id || holds_field(field.fields, id);
  });
}

size_t position_column(const FileGroup& group, int id, std::string_view name,
                       const std::string& path) {
  const auto found = std::ranges::find_if(group.columns, [&](const FileField& field) {
    return field.id == id || (field.id < 0 && field.name == name);
  });
  if (found == group.columns.end())
    throw Error(std::format("the position delete file {} has no column {}", path, name));
  return found - group.columns.begin();
}

Strings paths_of(Connection& connection, Storage& storage, const Scan& scan,
                 const std::vector<uint32_t>& deletes) {
  std::vector<const DataFile*> files;
  for (const uint32_t index : deletes) files.push_back(&scan.deletes[index].file);
  return checked_paths(connection, storage, files);
}

}  // namespace

Deletes::Deletes(Connection& connection, Storage& storage, const Scan& scan)
    : connection_(connection), storage_(storage), scan_(scan) {
  std::set<uint32_t> used;
  for (const auto& [index, task] : std::views::enumerate(scan.tasks)) {
    for (const uint32_t applies : task.deletes) {
      const DataFile& file = scan.deletes[applies].file;
      if (file.content == Content::PositionDeletes && !positions_.contains(index))
        positions_[index] = std::make_shared<Positions>();
      if (file.is_deletion_vector()) {
        read_vector(file, *positions_[index]);
      } else {
        used.insert(applies);
      }
    }
  }
  std::vector<uint32_t> position_files;
  for (const uint32_t file : used) {
    (scan.deletes[file].file.content == Content::PositionDeletes ? position_files
                                                                 : equality_files_[key_set(file)])
        .push_back(file);
  }
  read_position_files(position_files);
  for (const auto& [keys, files] : equality_files_)
    key_tables_[keys] = read_equality_files(keys, files);
}

Deletes::KeySet Deletes::key_set(uint32_t file) const {
  const DataFile& deletes = scan_.deletes[file].file;
  return {deletes.equality_ids, is_global_delete(deletes, scan_.state.table->metadata)};
}

size_t Deletes::partition_number(const DataFile& file) {
  return partitions_.try_emplace(partition_of(file), partitions_.size()).first->second;
}

void Deletes::read_vector(const DataFile& file, Positions& into) {
  if (file.content_size > kMaxVectorMib << 20) {
    throw Error(std::format("Puffin file {}: its deletion vector is over the limit of {} MiB",
                            file.path, kMaxVectorMib));
  }
  const std::string blob = storage_.read_range(file.path, file.content_offset.value_or(0),
                                               file.content_size.value_or(0));
  try {
    into = Positions::from_deletion_vector(blob);
    if (into.count() != file.record_count) {
      throw Error(std::format("its deletion vector has {} rows, and the manifest says {}",
                              into.count(), file.record_count));
    }
  } catch (const Error& error) {
    throw error.at("Puffin file " + file.path);
  }
}

void Deletes::read_position_files(const std::vector<uint32_t>& files) {
  std::unordered_multimap<std::string_view, size_t> tasks;
  for (const size_t task : positions_ | std::views::keys)
    tasks.emplace(scan_.tasks[task].file.path, task);
  const Strings paths = paths_of(connection_, storage_, scan_, files);
  for (const FileGroup& group : group_by_layout(connection_, paths)) {
    const std::string& example = paths[group.files.front()];
    const size_t path_column = position_column(group, kDeletePathFieldId, "file_path", example);
    const bool binary = group.columns[path_column].leaf_type == "BLOB";
    const std::string path = binary ? std::format("decode(c{})", path_column)
                                    : std::format("CAST(c{} AS VARCHAR)", path_column);
    const std::string query = std::format(
        "SELECT f.file_index, coalesce({}, ''), coalesce(CAST(c{} AS BIGINT), -1) FROM {}", path,
        position_column(group, kDeletePositionFieldId, "pos", example),
        read_group_sql(group, paths));
    // Rows come sorted by data file, so the lookup is seldom repeated.
    std::pair<uint64_t, std::string> current{UINT64_MAX, ""};
    std::vector<Positions*> targets;
    const auto look_up = [&](uint64_t file, std::string_view data_file) {
      current = {file, std::string(data_file)};
      targets.clear();
      const auto [first, last] = tasks.equal_range(data_file);
      for (const auto& [name, task] : std::ranges::subrange(first, last)) {
        if (std::ranges::contains(scan_.tasks[task].deletes, files[group.files[file]]))
          targets.push_back(positions_[task].get());
      }
    };
    naming_damaged_file(connection_, paths, [&] {
      connection_.for_each_chunk(query, [&](duckdb_data_chunk chunk) {
        const size_t rows = duckdb_data_chunk_get_size(chunk);
        for (auto [file, name, position] : std::views::zip(
                 values_of<uint64_t>(duckdb_data_chunk_get_vector(chunk, 0), rows),
                 values_of<duckdb_string_t>(duckdb_data_chunk_get_vector(chunk, 1), rows),
                 values_of<int64_t>(duckdb_data_chunk_get_vector(chunk, 2), rows))) {
          const std::string_view data_file(duckdb_string_t_data(&name),
                                           duckdb_string_t_length(name));
          if (position < 0 || data_file.empty())
            throw Error(std::format("the position delete file {} has an invalid row",
                                    paths[group.files[file]]));
          if (file != current.first || data_file != current.second) look_up(file, data_file);
          for (Positions* target : targets) target->add(position);
        }
      });
    });
  }
}

// A key may be a struct's field, and still counts after its column was dropped.
std::string Deletes::key_sql(int64_t field_id,
                             const std::function<std::string(const Field&)>& read) const {
  auto path = path_to(scan_.state.schema().fields, static_cast<int>(field_id));
  if (path.empty())
    path = scan_.state.table->metadata.path_in_any_schema(static_cast<int>(field_id));
  if (path.empty())
    throw Error(std::format("an equality delete uses the field {}, which no schema has", field_id));
  Field column = *path.back();
  for (const Field* parent : path | std::views::reverse | std::views::drop(1)) {
    column = {
        .id = parent->id, .name = parent->name, .type = {.kind = Kind::Struct, .fields = {column}}};
  }
  std::string value = read(column);
  for (size_t depth = 1; depth < path.size(); ++depth)
    value = std::format("struct_extract_at({}, 1)", value);
  // As bytes, so that no collation makes one key delete another.
  return path.back()->type.kind == Kind::String ? std::format("encode({})", value) : value;
}

// A table of each deleted key, its partition, and the latest commit that deleted it.
std::string Deletes::read_equality_files(const KeySet& keys, const std::vector<uint32_t>& files) {
  const Strings paths = paths_of(connection_, storage_, scan_, files);
  const MissingValue no_value = [](const Field& field) { return sql::cast("NULL", field.type); };
  Strings parts;
  for (const FileGroup& group :
       identified_groups(connection_, scan_.state.table->metadata, paths)) {
    Strings columns;
    for (const int64_t id : keys.field_ids) {
      // Read as NULL, a missing column would delete the wrong rows.
      if (!holds_field(group.columns, id))
        throw Error(std::format("the equality delete file {} lacks the field {}",
                                paths[group.files.front()], id));
      columns.push_back(key_sql(id, [&](const Field& column) {
        return project_column(column, group.columns, no_value, scan_.state.table->name.text());
      }));
    }
    columns.push_back(per_file_sql(group, [&](size_t i) {
      return std::to_string(keys.global ? 0 : partition_number(scan_.deletes[files[i]].file));
    }));
    columns.push_back(per_file_sql(
        group, [&](size_t i) { return std::to_string(scan_.deletes[files[i]].sequence_number); }));
    parts.push_back(std::format("SELECT {} FROM {}", join(columns), read_group_sql(group, paths)));
  }
  const std::string table = "__reble_deletes_" + random_hex(12);
  naming_damaged_file(connection_, paths, [&] {
    connection_.rows(
        std::format("CREATE TEMP TABLE {0} AS SELECT {1}, part, max(seq) AS seq FROM ({2}) AS "
                    "d({1}, part, seq) GROUP BY ALL",
                    table, sql::numbered("k", keys.field_ids.size()), join(parts, " UNION ALL ")));
  });
  return table;
}

// Empty when none of these deletes applies to the group.
std::string Deletes::anti_join(const KeySet& keys, const FileGroup& group,
                               const std::function<std::string(const Field&)>& read) {
  const std::vector<uint32_t>& files = equality_files_.at(keys);
  size_t applying = 0;
  for (const size_t task : group.files) {
    applying += std::ranges::count_if(scan_.tasks[task].deletes, [&](uint32_t file) {
      return std::ranges::binary_search(files, file);
    });
  }
  if (applying == 0) return {};
  const std::string alias = "d" + random_hex(8);
  Strings conditions;
  for (const int64_t id : keys.field_ids) {
    conditions.push_back(std::format("({} IS NOT DISTINCT FROM {}.k{})", key_sql(id, read), alias,
                                     conditions.size()));
  }
  if (applying < files.size() * group.files.size()) {
    conditions.push_back(std::format(
        "{} < {}.seq",
        per_file_sql(
            group, [&](size_t task) { return std::to_string(scan_.tasks[task].sequence_number); }),
        alias));
    if (!keys.global) {
      conditions.push_back(std::format("{} = {}.part",
                                       per_file_sql(group,
                                                    [&](size_t task) {
                                                      return std::to_string(
                                                          partition_number(scan_.tasks[task].file));
                                                    }),
                                       alias));
    }
  }
  return std::format(" ANTI JOIN temp.{} AS {} ON {}", key_tables_.at(keys), alias,
                     join(conditions, " AND "));
}

std::string Deletes::clauses(const FileGroup& group,
                             const std::function<std::string(const Field&)>& read) {
  std::string text;
  for (const KeySet& keys : equality_files_ | std::views::keys)
    text += anti_join(keys, group, read);
  std::vector<std::shared_ptr<Positions>> by_file;
  for (const size_t task : group.files)
    by_file.push_back(positions_.contains(task) ? positions_[task] : nullptr);
  if (std::ranges::all_of(by_file, std::logical_not())) return text;
  return text + " WHERE " +
         lacks_position_sql(connection_, std::move(by_file), "f.file_index", "f.file_row_number");
}

const Positions& Deletes::of(size_t task) const {
  static const Positions none;
  return positions_.contains(task) ? *positions_.at(task) : none;
}

std::string lacks_position_sql(Connection& connection,
                               std::vector<std::shared_ptr<Positions>> by_file,
                               std::string_view file, std::string_view position) {
  return connection.call_sql(std::make_shared<KeepsRow>(std::move(by_file)),
                             FunctionTable::Result::Boolean, std::format("{}, {}", file, position));
}

}  // namespace reble::duck
