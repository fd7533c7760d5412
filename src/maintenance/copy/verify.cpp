#include "maintenance/copy/verify.h"

#include <format>

#include "base/printable.h"
#include "diff/row_diff.h"
#include "engine/duckdb/partitioning.h"
#include "engine/duckdb/sql_text.h"
#include "maintenance/copy/copy.h"

namespace reble {
namespace {

constexpr size_t kMaxNamedPartitions = 100;

// Those of the session's table "delta", as in "region=north/ts_day=2031-03-09".
Strings differing_partitions(DuckDbSession& session, const TableState& state) {
  const TableMetadata& table = state.table->metadata;
  const PartitionSpec& spec = table.spec(table.default_spec_id);
  if (spec.unpartitioned()) return {"(unpartitioned)"};
  Strings columns;
  for (const Field& column : state.schema().fields)
    columns.push_back(
        std::format("if(in_old, b{0}, a{0}) AS {1}", columns.size(), sql::name(column.name)));
  const auto numbers = std::make_shared<duck::PartitionNumbers>(spec);
  const std::string number =
      session.connection().call_sql(numbers, duck::FunctionTable::Result::Integer,
                                    duck::partition_sources_sql(spec, state.schema()));
  const std::vector<Type> types = table.partition_types(spec);
  Strings names;
  for (const Json& row :
       session.rows(std::format("SELECT DISTINCT {} FROM (SELECT {} FROM delta) LIMIT {}", number,
                                join(columns), kMaxNamedPartitions))) {
    Strings parts;
    for (const auto& [field, type, value] :
         std::views::zip(spec.fields, types, numbers->values(row[0])))
      parts.push_back(
          std::format("{}={}", field.name, is_null(value) ? "null" : to_text(type, value)));
    names.push_back(join(parts, "/"));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Json verify_rows(const CopyEnds& ends, const CopySource& source, const Scan& rows,
                 const std::string& method, int64_t sample_size) {
  DuckDbSession session(ends.engine, ends.destination.storage);
  source.bind(session, "before");
  session.bind({"after"}, rows);
  const Json counts =
      session.rows(R"(SELECT (SELECT count(*) FROM "before"), (SELECT count(*) FROM "after"))")[0];
  Json result = {{"method", method},
                 {"matches", counts[0] == counts[1]},
                 {"source_count", counts[0]},
                 {"dest_count", counts[1]},
                 {"sample_size", nullptr},
                 {"mismatched_partitions", Json::array()},
                 {"details", std::format("the source has {}, and the destination {}",
                                         counted(counts[0], "row"), with_commas(counts[1]))}};
  if (method == "row_count") return result;
  const bool samples = method == "sample";
  if (samples) {
    session.rows(
        std::format(R"(CREATE TEMP TABLE sampled AS FROM "before" LIMIT {})", sample_size));
    session.create_view({"before"}, "FROM sampled");
    result["sample_size"] = std::min(sample_size, counts[0].get<int64_t>());
  }
  const Fields& columns = rows.state.schema().fields;
  TableDiff diff;
  diff_rows(session, columns, columns, {.sample_limit = 1}, false, diff);
  result["matches"] = diff.removed == 0 && (samples || diff.added == 0);
  if (result.at("matches") == true) return result;
  result["details"] = std::format(
      "{} of the source missing{}, such as {}", counted(diff.removed, "row"),
      samples ? "" : std::format(" and {} in excess", with_commas(diff.added)),
      shortened(dump_json((diff.removed > 0 ? diff.removed_rows : diff.added_rows).front()), 200));
  if (!samples) result["mismatched_partitions"] = differing_partitions(session, rows.state);
  return result;
}

int64_t count_missing_rows(const CopyEnds& ends, const CopySource& source, const Scan& rows) {
  DuckDbSession session(ends.engine, ends.destination.storage);
  source.bind(session, "before");
  session.bind({"after"}, rows);
  session.compare_exactly();
  return session.rows(R"(SELECT count(*) FROM (FROM "before" EXCEPT ALL FROM "after"))")[0][0];
}

Json verify_copy(const CopyEnds& ends, const CopyRequest& request, const std::string& method,
                 int64_t sample_size) {
  const TablePtr destination = ends.destination.catalog.load_table(request.destination);
  if (!destination)
    throw Error(std::format("there is no table {}", request.destination.text()))
        .as("NoSuchTableError");
  CopyRequest as_it_is = request;
  as_it_is.adds_columns = false;
  const CopySource source(ends, as_it_is, source_state(ends, request), destination);
  return verify_rows(ends, source,
                     plan_scan(ends.destination.storage, TableState::at_ref(destination, kMain)),
                     method, sample_size);
}

}  // namespace reble
