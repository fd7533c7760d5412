#include "engine/data_writer.h"

#include <format>
#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "engine/duckdb/file_stats.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

std::string field_ids(const Fields& fields) {
  Strings entries;
  for (const Field& field : fields) {
    entries.push_back(field.type.nested()
                          ? std::format("{}: {{__duckdb_field_id: {}, {}}}", sql::text(field.name),
                                        field.id, field_ids(field.type.fields))
                          : std::format("{}: {}", sql::text(field.name), field.id));
  }
  return join(entries);
}

// A condition that holds where a required field within `value` is null. Empty if none is required.
std::string lacks_required(const std::string& value, const Field& field, int depth) {
  Strings conditions;
  const std::string item = std::format("item{}", depth);
  for (const Field& part : field.type.fields) {
    if (field.type.kind == Kind::Struct) {
      const std::string inner = lacks_required(
          std::format("struct_extract({}, {})", value, sql::text(part.name)), part, depth);
      if (!inner.empty())
        conditions.push_back(std::format("({} IS NOT NULL AND ({}))", value, inner));
    } else if (const std::string inner = lacks_required(item, part, depth + 1);
               !inner.empty() && part.name != "key") {
      conditions.push_back(
          std::format("len(list_filter({}, lambda {}: {})) > 0",
                      field.type.kind == Kind::Map ? std::format("map_values({})", value) : value,
                      item, inner));
    }
  }
  if (field.required) conditions.push_back(value + " IS NULL");
  return join(conditions, " OR ");
}

// Without the casts DuckDB would store a HUGEINT as a double, and an ENUM as something Iceberg
// lacks.
std::string conforming_select(const Relation& source, const Schema& schema) {
  Strings columns;
  for (const Field& column : schema.fields) {
    std::string value = sql::cast(std::format("c{}", columns.size()), column.type);
    if (const std::string missing = lacks_required(value, column, 0); !missing.empty()) {
      const std::string message =
          std::format("column {} has a NULL where the table requires a value", column.name);
      value = std::format("CASE WHEN {} THEN error({}) ELSE {} END", missing, sql::text(message),
                          value);
    }
    columns.push_back(std::format("{} AS {}", value, sql::name(column.name)));
  }
  return std::format("SELECT {} FROM {}", join(columns), source.from);
}

}  // namespace

void check_storable(const Fields& columns) {
  std::set<std::string> names;
  for (const Field& column : columns) {
    if (!names.insert(lower(column.name)).second) {
      throw Error(std::format("two columns are called {}", column.name),
                  "give one of them another name");
    }
    for_each_field({column}, [&](const Field& part) {
      if (part.type.kind != Kind::Other) return;
      throw Error(std::format("column {} holds the type {}, which Iceberg cannot store",
                              column.name, part.type.text()),
                  "cast it to another type, such as VARCHAR or a number");
    });
  }
}

std::vector<DataFile> write_data_files(Session& session, const Relation& source,
                                       const WriteTarget& target) {
  Storage& storage = session.storage();
  storage.prepare_folder(target.table.data_folder());
  const std::string location =
      std::format("{}/{}.parquet", target.table.data_folder(), random_uuid());
  try {
    const Json written =
        session
            .rows(std::format("COPY ({}) TO {} (FORMAT parquet, COMPRESSION zstd, "
                              "COMPRESSION_LEVEL 1, FIELD_IDS {{{}}}, RETURN_STATS)",
                              conforming_select(source, target.schema),
                              sql::text(duck::engine_path(storage, location)),
                              field_ids(target.schema.fields)))
            .at(0);
    DataFile file = duck::describe_written_file(written, target.schema, target.table.properties);
    file.path = location;
    file.spec_id = target.table.default_spec_id;
    if (!target.table.spec(file.spec_id).fields.empty())
      throw Error("partitioned tables cannot be written");
    if (file.record_count == 0) {
      storage.remove(location);
      return {};
    }
    storage.make_durable(location);
    return {file};
  } catch (...) {
    storage.remove(location);
    throw;
  }
}

}  // namespace reble
