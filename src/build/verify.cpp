#include "build/verify.h"

#include <format>

#include "build/contract.h"
#include "build/table_editor.h"
#include "engine/duckdb/conform.h"
#include "engine/duckdb/sql_text.h"
#include "increments/scratch_tables.h"

namespace reble {
namespace {

constexpr double kLastDigits = 1e-9;

// Rows that are left over are paired off in the order of their floats.
std::string without_last_digits(const Fields& columns) {
  Strings exact{"1"};
  Strings floats{"1"};
  Strings same{"count(*) = 2"};
  for (const auto& [position, column] : std::views::enumerate(columns)) {
    (column.type.floating() ? floats : exact).push_back(std::format("c{}", position));
    if (column.type.floating())
      same.push_back(std::format(
          "count(c{0}) <> 1 AND (min(c{0}) IS NOT DISTINCT FROM max(c{0}) OR (isfinite(max(c{0}) - "
          "min(c{0})) AND max(c{0}) - min(c{0}) <= {1} * max(abs(c{0}))))",
          position, kLastDigits));
  }
  return std::format(
      "SELECT unnest(list(w)) AS w FROM (SELECT *, row_number() OVER (PARTITION BY {0}, w ORDER BY "
      "{1}) AS n FROM (SELECT {3}, sign(w) AS w, unnest(range(abs(w))) FROM __reble_unequal)) "
      "GROUP "
      "BY {4}n HAVING NOT ({2})",
      join(exact), join(floats), join(same, " AND "), sql::numbered("c", columns.size()),
      exact.size() > 1 ? join(exact | std::views::drop(1)) + ", " : "");
}

Relation full_build(const BuildJob& job, EngineSession& session) {
  job.bind_inputs(session, job.model.facts);
  return stage_model(job.site.engine, session, job.model, job.model.query);
}

}  // namespace

void verify(const BuildJob& job, const TableWrite& write) {
  DuckDbSession session(job.site.engine, job.site.warehouse.storage);
  const Scan files = files_after(session.storage(), write);
  const Fields& columns = files.state.schema().fields;
  session.bind({"__reble_result"}, files);
  std::optional<ScratchTables> scratch;
  Relation full;
  if (abilities_of(job.plan.engine).is_embedded) {
    full = full_build(job, session);
  } else {
    const auto remote = open_session(job.site.engine, job.plan.engine, session.storage());
    full = full_build(job, *remote);
    full.from =
        scratch.emplace(session, write.target.table->metadata).fetch(*remote, full) + " AS q";
  }
  session.keep(
      "__reble_unequal",
      std::format("SELECT {0}, CAST(sum(side) AS BIGINT) AS w FROM (SELECT *, -1 FROM ({1}) "
                  "UNION ALL SELECT *, 1 FROM __reble_result) AS t({0}, side) GROUP BY {0} "
                  "HAVING sum(side) <> 0",
                  sql::numbered("c", columns.size()),
                  duck::conforming_select(full, files.state.schema())),
      columns.size());
  const Json counts =
      session.rows(std::format("SELECT count(*) FILTER (w > 0), count(*) FILTER (w < 0) FROM ({})",
                               without_last_digits(columns)))[0];
  if (counts[0] == 0 && counts[1] == 0) return;
  throw Error(Exit::Blocked,
              std::format("--verify: the table would have {} that a full build lacks, and lack {}",
                          counted(counts[0], "row"), counted(counts[1], "row")),
              "build it in full, with --force; and unless its query picks among tied rows, or its "
              "table's files were changed, please report this");
}

}  // namespace reble
