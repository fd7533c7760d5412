#include <format>

#include "build/memory/step.h"

// Adds the query's rows to the table's.
namespace reble {

Written step_append(Stepper& step) {
  const std::string rows = step.query_rows();
  Strings shared;
  Strings matches;
  for (const size_t column : step.given_positions()) {
    if (find_named(step.earlier_columns, step.columns()[column].name) == nullptr) continue;
    shared.push_back(std::format("c{}", column));
    matches.push_back(std::format("t.c{0} IS NOT DISTINCT FROM s.c{0}", column));
  }
  if (shared.empty() || !step.repeats_last) return step.add(rows);

  step.keep("__reble_source", rows);
  step.session.bind_table({"__reble_table"}, *step.start, {});
  Written written =
      step.add(std::format("SELECT {0} FROM (SELECT *, row_number() OVER (PARTITION BY {1}) AS "
                           "turn FROM __reble_source) AS s "
                           "LEFT JOIN (SELECT {1}, count(*) AS copies FROM __reble_table AS t({2}) "
                           "SEMI JOIN __reble_source AS s ON {3} GROUP BY ALL) AS t ON {3} "
                           "WHERE s.turn > coalesce(t.copies, 0)",
                           step.all("s."), join(shared), step.all(), join(matches, " AND ")));
  written.findings.insert(written.findings.begin(), {Cause::OnlyUnseenRows});
  return written;
}

}  // namespace reble
