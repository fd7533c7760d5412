#include "engine/duckdb/file_stats.h"

#include <format>

#include "base/error.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/bounds.h"

namespace reble::duck {
namespace {

// Where a leaf stands in its file.
struct Place {
  std::string quoted;  // As DuckDB's statistics name it.
  std::string dotted;  // As table properties name it.
  bool repeated = false;
  int depth = 0;
};

class StatsReader {
 public:
  StatsReader(const Json& stats, const Properties& properties, DataFile& file)
      : stats_(stats), properties_(properties), file_(file) {}

  void read(const Fields& fields, const Place& parent) {
    for (const Field& field : fields) {
      const std::string dot = parent.depth == 0 ? "" : ".";
      const Place place{
          parent.quoted + dot + sql::name(field.name), parent.dotted + dot + field.name,
          parent.repeated || field.type.kind == Kind::List || field.type.kind == Kind::Map,
          parent.depth + 1};
      if (field.type.nested()) {
        read(field.type.fields, place);
      } else if (const Json& reported = member(stats_, place.quoted); reported.is_object()) {
        read_leaf(field, place, reported);
      }
    }
  }

 private:
  void read_leaf(const Field& field, const Place& place, const Json& reported) {
    const auto lowest = optional_member<std::string>(reported, "min");
    const auto highest = optional_member<std::string>(reported, "max");
    const bool temporal = field.type.kind >= Kind::Date && field.type.kind <= Kind::TimestampTzNs;
    if (temporal && (lowest == "-infinity" || highest == "infinity")) {
      throw Error(
          std::format("column {} holds 'infinity', which Iceberg cannot store", place.dotted),
          "use NULL or a far date such as 9999-12-31");
    }
    if (field.type.kind == Kind::Time && highest == "24:00:00") {
      throw Error(std::format("column {} holds the time 24:00:00, which Iceberg cannot store",
                              place.dotted));
    }
    const auto count = [&](const char* key) {
      return parse_number<int64_t>(reported.value(key, ""));
    };
    ColumnStats& column = file_.columns.emplace_back(
        ColumnStats{.id = field.id, .bytes = count("column_size_bytes")});
    const MetricsMode mode = metrics_mode(properties_, place.dotted);
    if (place.repeated || !mode.counts) return;
    column.values = file_.record_count;
    // DuckDB's count for a struct's field is not known to include the rows where the struct is
    // null.
    if (place.depth == 1) column.nulls = count("null_count");
    if (field.type.floating()) {
      // A row group with a NaN has no bounds, so those of the file may leave values out.
      if (reported.value("has_nan", "") != "false") return;
      column.nans = 0;
    }
    if (lowest && highest && mode.bound_length > 0 && !field.type.is_wide_decimal() &&
        field.type.kind < Kind::Unknown) {
      set_bounds(column, field.type, from_text(field.type, *lowest),
                 from_text(field.type, *highest), mode.bound_length);
    }
  }

  const Json& stats_;
  const Properties& properties_;
  DataFile& file_;
};

}  // namespace

DataFile describe_written_file(const Json& row, const Schema& schema,
                               const Properties& properties) {
  DataFile file{.record_count = row.at(1), .size_bytes = row.at(2)};
  StatsReader(row.at(4), properties, file).read(schema.fields, {});
  return file;
}

}  // namespace reble::duck
