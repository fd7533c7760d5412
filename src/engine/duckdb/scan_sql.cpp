#include "engine/duckdb/scan_sql.h"

#include <format>
#include <ranges>

#include "engine/duckdb/deletes.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/spatial.h"
#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

void refuse_names_that_differ_by_case(const Fields& fields) {
  std::map<std::string, std::string> seen;
  for (const Field& field : fields) {
    if (const auto [first, is_new] = seen.try_emplace(lower(field.name), field.name); !is_new) {
      throw Error(
          std::format("DuckDB cannot tell the columns {} and {} apart", first->second, field.name),
          "rename one of them");
    }
    refuse_names_that_differ_by_case(field.type.fields);
  }
}

// Files taken over from Hive keep an identity partition's value in the manifest alone.
std::string missing_value(const Scan& scan, const FileGroup& group, const Field& field) {
  return per_file_sql(group, [&](size_t task) {
    const DataFile& file = scan.tasks[task].file;
    const auto& spec = scan.state.table->metadata.spec(file.spec_id).fields;
    const auto source = std::ranges::find_if(spec, [&](const PartitionField& partition) {
      return partition.source_id == field.id && partition.transform.op == Transform::Op::Identity;
    });
    return source == spec.end() ? initial_default_sql(field)
                                : sql::literal(field.type, file.partition[source - spec.begin()]);
  });
}

// A file stores a row's lineage only if the row was copied into it.
std::string with_inherited(const Scan& scan, const FileGroup& group, const Field& column,
                           const std::string& stored) {
  const auto per_file = [&](const std::function<std::optional<int64_t>(const ScanTask&)>& number) {
    return per_file_sql(group, [&](size_t task) {
      const auto value = number(scan.tasks[task]);
      return std::format("CAST({} AS BIGINT)", value ? std::to_string(*value) : "NULL");
    });
  };
  if (column.id == kPositionFieldId) return "f.file_row_number";
  if (column.id == kRowIdFieldId)
    return std::format("coalesce({}, {} + f.file_row_number)", stored,
                       per_file([](const ScanTask& task) { return task.file.first_row_id; }));
  if (column.id != kLastUpdatedFieldId) return stored;
  return std::format("coalesce({}, {})", stored, per_file([](const ScanTask& task) {
                       return task.file.first_row_id ? std::optional(task.sequence_number)
                                                     : std::nullopt;
                     }));
}

std::string group_sql(const Scan& scan, const FileGroup& group, const Strings& paths,
                      Deletes& deletes, std::string_view file_column) {
  const MissingValue missing = [&](const Field& field) {
    return missing_value(scan, group, field);
  };
  const auto read = [&](const Field& column) {
    return project_column(column, group.columns, missing, scan.state.table->name.text());
  };
  // Named only afterwards, so that a column called "c1" or "f" cannot be taken for ours.
  Strings values;
  Strings names;
  for (const Field& column : scan.state.schema().fields) {
    values.push_back(with_inherited(scan, group, column, read(column)));
    names.push_back(sql::name(column.name));
  }
  if (!file_column.empty()) {
    values.push_back(per_file_sql(group, [](size_t task) { return std::to_string(task); }));
    names.push_back(sql::name(file_column));
  }
  return std::format("SELECT * FROM (SELECT {} FROM {}{}) AS t({})", join(values),
                     read_group_sql(group, paths), deletes.clauses(group, read), join(names));
}

}  // namespace

std::string empty_sql(const Fields& columns) {
  Strings nulls;
  for (const Field& column : columns) {
    const Type type =
        find_unreadable(column.type) == nullptr ? column.type : Type{.kind = Kind::String};
    const std::string null = sql::cast("NULL", type);
    nulls.push_back(std::format("{} AS {}", type.spatial() ? with_system_sql(null, type) : null,
                                sql::name(column.name)));
  }
  return std::format("SELECT {} WHERE false", join(nulls));
}

std::string scan_sql(Connection& connection, Storage& storage, const Scan& scan,
                     std::string_view file_column) {
  try {
    refuse_names_that_differ_by_case(scan.state.schema().fields);
    if (scan.tasks.empty()) return empty_sql(scan.state.schema().fields);
    std::vector<const DataFile*> files;
    for (const ScanTask& task : scan.tasks) files.push_back(&task.file);
    const Strings paths = checked_paths(connection, storage, files);
    Deletes deletes(connection, storage, scan);
    Strings parts;
    for (const FileGroup& group :
         identified_groups(connection, scan.state.table->metadata, paths)) {
      parts.push_back(group_sql(scan, group, paths, deletes, file_column));
    }
    // Of one file alone, DuckDB takes min() and max() from its bounds: 8 bytes of a text, or NaN.
    if (scan.tasks.size() == 1) {
      const size_t width = scan.state.schema().fields.size() + (file_column.empty() ? 0 : 1);
      parts.push_back(std::format("SELECT {} WHERE false", join(Strings(width, "NULL"))));
    }
    return join(parts, " UNION ALL ");
  } catch (const Error& error) {
    throw error.at("table " + scan.state.table->name.text());
  }
}

}  // namespace reble::duck
