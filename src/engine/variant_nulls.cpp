#include "engine/variant_nulls.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"

namespace reble {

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
      if (column == nullptr || stored.leaf_type != "VARIANT") continue;
      Strings quoted;
      for (const size_t file : group.files) quoted.push_back(sql::path(paths[file]));
      const Json nulls = session.rows(std::format(
          "SELECT count(*) - count(c{}), (SELECT coalesce(sum(stats_null_count), 0)::BIGINT FROM "
          "parquet_metadata([{}]) WHERE path_in_schema = {}) FROM {}",
          position, join(quoted), sql::text(stored.name + ", metadata"),
          duck::read_group_sql(group, paths)))[0];
      if (nulls[0] == nulls[1]) continue;
      throw Error(std::format("table {}: column {} has variants that are JSON's null, which would "
                              "become SQL's NULL if its files were written again",
                              scan.state.table->name.text(), column->name),
                  "use Spark for this table, or set those values to NULL there");
    }
  }
}

}  // namespace reble
