#include <format>

#include "build/memory/step.h"

// Adds the query's rows to the table's.
namespace reble {
namespace {

// As after an edit: the step before this one read the same, so it has added these rows already.
bool repeats_last_step(const Stepper& step) {
  const BuildJob& job = step.job;
  if (!step.last || job.plan.reason.is_time() ||
      (!job.model.ignores_clock && !step.last->day.empty() &&
       step.last->day != job.provenance.day) ||
      !changed_files(job.provenance.files, *step.last).empty())
    return false;
  return std::ranges::all_of(job.model.inputs, [&](const Input& input) {
    const TableState now = job.view.read(input.table);
    const std::string& uuid = now.table->metadata.uuid;
    const InputVersion* read = step.last->read_of(input.table, uuid);
    if (read == nullptr) return true;
    const auto then = uuid == read->uuid ? state_with_rows(now, read->rows) : std::nullopt;
    return then && job.has_same_rows(*then, now);
  });
}

}  // namespace

Written step_append(Stepper& step) {
  const std::string rows = step.query_rows();
  Strings shared;
  Strings matches;
  for (const size_t column : step.given_positions()) {
    if (find_named(step.earlier_columns, step.columns()[column].name) == nullptr) continue;
    shared.push_back(std::format("c{}", column));
    matches.push_back(std::format("t.c{0} IS NOT DISTINCT FROM s.c{0}", column));
  }
  if (shared.empty() || !repeats_last_step(step)) return step.add(rows);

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
