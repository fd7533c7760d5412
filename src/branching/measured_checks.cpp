#include "branching/measured_checks.h"

#include <format>

#include "branching/freshness.h"
#include "build/warehouse_answers.h"
#include "engine/query_result.h"
#include "publish/arrivals.h"

namespace reble {
namespace {

constexpr int kSampleRows = 5;
// Its lines are those of the compiled SQL, so they are left out of messages.
constexpr const char* kCompiledOrigin = "its compiled SQL";

void judge_rows(WarehouseAnswers& answers, DuckDbSession& session, CheckResult& result) {
  const MeasuredCheck queries = result.check.render(answers.asker());
  const Relation verdict = answers.stage(session, queries.verdict, kCompiledOrigin);
  const std::vector<Json> rows = session.rows(
      "SELECT CAST(c0 AS BIGINT), CAST(c1 AS BOOLEAN), CAST(c2 AS BOOLEAN) FROM " + verdict.from);
  if (rows.size() != 1 || rows[0][0].is_null())
    throw Error("its fail_calc must give one number, also where no row fails");
  const bool fails = rows[0][2] == true;
  result.failing_rows = rows[0][0];
  result.is_within_limits = !fails && rows[0][1] != true;
  if (*result.is_within_limits) return;
  result.check.is_warning = !fails;
  result.samples = sample_rows(session, answers.stage(session, queries.rows, kCompiledOrigin));
}

std::optional<int64_t> time_of_newest_row(const BranchView& view, WarehouseAnswers& answers,
                                          DuckDbSession& session, const Check& check) {
  if (check.sql.empty()) {
    const TableState state = view.read(check.reads.at(0));
    if (!state.table) throw Error(std::format("there is no table {}", check.reads[0].text()));
    return last_arrival(state).transform([](const auto& arrival) { return arrival.at_ms; });
  }
  const Json newest = session.rows("SELECT epoch_ms(max(CAST(c0 AS TIMESTAMPTZ))) FROM " +
                                   answers.stage(session, check.sql, kCompiledOrigin).from)[0][0];
  return newest.is_null() ? std::nullopt : std::optional(newest.get<int64_t>());
}

void judge_newest(std::optional<int64_t> newest_ms, int64_t now_ms, CheckResult& result) {
  const AgeRule& rule = result.check.age;
  const auto exceeds = [&](std::optional<int64_t> limit) {
    return limit && (!newest_ms || now_ms - *newest_ms > *limit);
  };
  const std::optional<int64_t> limit = exceeds(rule.error_ms) ? rule.error_ms : rule.warn_ms;
  if (!limit || !exceeds(limit)) return;
  result.failing_rows = 1;
  result.check.is_warning = !exceeds(rule.error_ms);
  result.samples.push_back({{"age", newest_ms ? Json(duration_text(now_ms - *newest_ms)) : Json()},
                            {"allowed", duration_text(*limit)}});
}

}  // namespace

void measure_check(const Workspace& workspace, const BranchView& view, CheckResult& result) {
  WarehouseAnswers answers(workspace, view);
  DuckDbSession session(workspace.engine, workspace.warehouse.storage);
  result.tables.insert_range(result.check.reads);
  if (result.check.kind == Check::Kind::Age) {
    judge_newest(time_of_newest_row(view, answers, session, result.check),
                 workspace.warehouse.clock(), result);
  } else {
    judge_rows(answers, session, result);
  }
}

Json sample_rows(EngineSession& session, const Relation& rows) {
  Json samples = Json::array();
  for (const Json& row : fetch_rows(session, rows, kSampleRows)) {
    Json& sample = samples.emplace_back(Json::object());
    for (const auto& [position, column] : std::views::enumerate(rows.columns))
      sample[column.name] = row[position];
  }
  return samples;
}

}  // namespace reble
