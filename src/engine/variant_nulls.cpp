#include "engine/variant_nulls.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"

namespace reble {
namespace {

bool has_json_nulls(DuckDbSession& session, const duck::FileGroup& group, const Strings& paths,
                    size_t position) {
  const duck::FileField& stored = group.columns[position];
  const std::string rows = duck::read_group_sql(group, paths);
  if (stored.leaf_type != "VARIANT") {
    return !session
                .rows(std::format(R"(SELECT 1 FROM {} WHERE c{}.value = '\x00'::BLOB LIMIT 1)",
                                  rows, position))
                .empty();
  }
  Strings quoted;
  for (const size_t file : group.files) quoted.push_back(sql::path(paths[file]));
  // The footers count only SQL's NULLs.
  const Json nulls = session.rows(std::format(
      "SELECT count(*) - count(c{}), (SELECT coalesce(sum(stats_null_count), 0)::BIGINT FROM "
      "parquet_metadata([{}]) WHERE path_in_schema = {}) FROM {}",
      position, join(quoted), sql::text(stored.name + ", metadata"), rows))[0];
  return nulls[0] != nulls[1];
}

}  // namespace

void refuse_variant_nulls(DuckDbSession& session, Storage& storage, const Scan& scan) {
  const Fields& columns = scan.state.schema().fields;
  if (!holds_kind(columns, Kind::Variant)) return;
  std::vector<const DataFile*> files;
  for (const ScanTask& task : scan.tasks) files.push_back(&task.file);
  const Strings paths = duck::checked_paths(session.connection(), storage, files);
  for (const duck::FileGroup& group :
       duck::identified_groups(session.connection(), scan.state.table->metadata, paths)) {
    for (const auto& [position, stored] : std::views::enumerate(group.columns)) {
      const Field* column = find_id(columns, stored.id);
      if (column == nullptr || column->type.kind != Kind::Variant ||
          !has_json_nulls(session, group, paths, position))
        continue;
      throw Error(std::format("table {}: column {} has variants that are JSON's null, which would "
                              "become SQL's NULL if its files were written again",
                              scan.state.table->name.text(), column->name),
                  "use Spark for this table, or set those values to NULL there");
    }
  }
}

}  // namespace reble
