#include "build/delete_marks.h"

#include <format>

#include "base/ids.h"
#include "engine/duckdb/deletes.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/delete_index.h"
#include "iceberg/deletion_vector.h"

namespace reble {
namespace {

DataFile write_vector(DuckDbSession& session, const TableMetadata& table, const Scan& file,
                      const std::string& positions) {
  Positions all = duck::Deletes(session.connection(), session.storage(), file).of(0).without({});
  session.connection().for_each_chunk(
      std::format("SELECT CAST(pos AS BIGINT) FROM ({})", positions), [&](duckdb_data_chunk chunk) {
        const auto* values =
            static_cast<int64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0)));
        for (const int64_t position : std::span(values, duckdb_data_chunk_get_size(chunk)))
          all.add(position);
      });
  return write_deletion_vector(session.storage(),
                               std::format("{}/{}.puffin", table.data_folder(), random_uuid()), all,
                               file.tasks.front().file.path);
}

DataFile write_positions(DuckDbSession& session, TableMetadata table, const Scan& file,
                         std::string positions) {
  for (const ManifestEntry& earlier : file.deletes)
    positions += std::format(" UNION SELECT pos FROM read_parquet({})",
                             sql::path(duck::checked_paths(session.connection(), session.storage(),
                                                           std::array{&earlier.file})
                                           .at(0)));
  const Schema schema{.fields = {{kDeletePathFieldId, "file_path", {.kind = Kind::String}, true},
                                 {kDeletePositionFieldId, "pos", {.kind = Kind::Long}, true}}};
  // Readers tell from the whole path in its bounds which data file it is for.
  table.properties["write.metadata.metrics.default"] = "full";
  table.properties["write.target-file-size-bytes"] = std::to_string(INT64_MAX / 2);
  const PartitionSpec unpartitioned;
  const SortOrder unsorted;
  return session
      .write({std::format("(SELECT {}, pos FROM ({}) ORDER BY pos ASC) AS q(c0, c1)",
                          sql::text(file.tasks.front().file.path), positions),
              schema.fields},
             {table, schema, 0, unpartitioned, unsorted})
      .at(0);
}

}  // namespace

DataFile write_marks(DuckDbSession& session, const TableMetadata& table, const Scan& file,
                     const std::string& positions) {
  DataFile marks = table.format_version > 2 ? write_vector(session, table, file, positions)
                                            : write_positions(session, table, file, positions);
  const DataFile& data = file.tasks.front().file;
  marks.content = Content::PositionDeletes;
  marks.spec_id = data.spec_id;
  marks.partition = data.partition;
  marks.referenced_data_file = data.path;
  return marks;
}

}  // namespace reble
