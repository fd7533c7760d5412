#include <format>

#include "build/contract.h"
#include "build/memory/step.h"
#include "engine/duckdb/sql_text.h"
#include "publish/restate.h"
#include "query/expressions.h"
#include "query/walk.h"

// Replaces intervals of the table by what the query gives for them, one batch for each commit.
namespace reble {
namespace {

// How far past the present it looks for rows that must wait for their interval.
constexpr int64_t kLookAheadMs = 400 * kMillisPerDay;

// Puts an interval's ends in place of its two variables.
class WithInterval : public syntax::Rewrite {
 public:
  explicit WithInterval(syntax::Exprs ends) : ends_(std::move(ends)) {}

  void expression(syntax::Expr& node) override {
    const syntax::Call* call =
        syntax::calls(node, {"getvariable"}) ? syntax::call_of(node) : nullptr;
    const std::string* name = call != nullptr && call->arguments.size() == 1
                                  ? syntax::text_of(*call->arguments[0])
                                  : nullptr;
    if (name != nullptr && (same_name(*name, "start") || same_name(*name, "end"))) {
      node.node = ends_.at(same_name(*name, "start") ? 0 : 1)->node;
    } else {
      descend(node);
    }
  }

 private:
  syntax::Exprs ends_;
};

class Backfill {
 public:
  explicit Backfill(Stepper& step) : step_(step), job_(step.job), axis_(*job_.model.time) {}

  Written write() {
    if (step_.retypes)
      throw Error(Exit::BadModel, "a column's new type does not hold the values that it has",
                  "keep the type; or, to start over: reble run --full-refresh " + job_.model.name);
    MemoryRecord& memory = step_.memory;
    std::vector<Reason> findings;
    if (const auto unfinished = find_unfinished()) {
      step_.start = unfinished;
      const Provenance earlier = *provenance_of(*unfinished);
      memory = *earlier.memory;
      if (earlier.run_id != job_.provenance.run_id) findings.push_back({Cause::Resumed});
    } else {
      plan_intervals();
    }
    const TimeRange batch = take_batch();
    if (memory.pending.empty()) {
      const int64_t end =
          std::max(interval_start(axis_.unit, memory.covered.until_ms, 1), axis_.start_ms);
      const std::string later = rows_in({end, interval_start(axis_.unit, end + kLookAheadMs)});
      memory.has_later_rows =
          !step_.session.rows(std::format("SELECT 1 FROM ({}) LIMIT 1", later)).empty();
      findings.push_back({Cause::IntervalsComputed, name_of(axis_.unit), memory.intervals});
    }
    if (!step_.start) return {step_.add(rows_of(batch)).write, findings};
    TableEditor editor = step_.editor(filter_for(batch));
    return {editor.write(
                std::format("SELECT file, pos FROM {} WHERE {}", editor.rows(), lies_in(batch)),
                rows_of(batch), TableEditor::Removal::Rewrite),
            findings};
  }

 private:
  void plan_intervals() {
    MemoryRecord& memory = step_.memory;
    const int64_t present = interval_start(axis_.unit, memory.at_ms);
    const TimeRange whole{axis_.start_ms, interval_start(axis_.unit, present, 1)};
    TimeRanges ranges{whole};
    const std::optional<TimeRange> covered =
        step_.last ? step_.last->memory->covered : covered_by_dbt(present);
    if (covered) {
      ranges = job_.provenance.order.restated;
      ranges.push_back({whole.from_ms, covered->from_ms});
      ranges.push_back(
          {interval_start(axis_.unit, covered->until_ms, -axis_.lookback), whole.until_ms});
    }
    for (TimeRange& range : ranges) {
      range = {std::max(range.from_ms, whole.from_ms), std::min(range.until_ms, whole.until_ms)};
      if (range.from_ms < range.until_ms) range = widened(axis_.unit, range);
    }
    memory.covered = {std::min(covered.value_or(whole).from_ms, whole.from_ms), present};
    memory.pending = merged(ranges);
    memory.intervals = interval_count(axis_.unit, memory.pending);
  }

  // A table that dbt has filled is carried on from its newest row.
  std::optional<TimeRange> covered_by_dbt(int64_t present) {
    if (!job_.model.step || !step_.start) return std::nullopt;
    const TableEditor editor = step_.editor();
    const Json newest = step_.session.rows(std::format(
        "SELECT epoch_ms(max(c{})) FROM {}", step_.position_of(axis_.column), editor.rows()))[0][0];
    if (newest.is_null()) return std::nullopt;
    return TimeRange{axis_.start_ms, std::min(interval_start(axis_.unit, newest), present)};
  }

  // An empty one if nothing is pending, as before the model's start.
  TimeRange take_batch() {
    TimeRanges& pending = step_.memory.pending;
    if (pending.empty()) return {axis_.start_ms, axis_.start_ms};
    const TimeRange batch{
        pending[0].from_ms,
        std::min(pending[0].until_ms, interval_start(axis_.unit, pending[0].from_ms, axis_.batch))};
    pending[0].from_ms = batch.until_ms;
    pending = merged(pending);
    return batch;
  }

  // The newest part of this very step that the table has: the branch's own, or what a run on main
  // left when it was killed.
  [[nodiscard]] std::optional<TableState> find_unfinished() const {
    const TablePtr& table = step_.prepared.table;
    const Provenance& next = job_.provenance;
    const Snapshot* newest = nullptr;
    for (const Snapshot& snapshot : table->metadata.snapshots) {
      if (snapshot.schema_id == step_.prepared.schema_id &&
          property(snapshot.summary, "reble.base") == next.base &&
          (property(snapshot.summary, "reble.branch") == next.branch ||
           job_.view.catalog().state().find(property(snapshot.summary, "reble.branch")) ==
               nullptr) &&
          (newest == nullptr || snapshot.timestamp_ms >= newest->timestamp_ms))
        newest = &snapshot;
    }
    if (const Snapshot* head = table->metadata.snapshot(table->metadata.head(next.branch));
        head != nullptr && property(head->summary, "reble.run_id") == next.run_id)
      return TableState{table, head->id, step_.prepared.schema_id};
    const TableState state{table, newest == nullptr ? SnapshotId() : newest->id,
                           step_.prepared.schema_id};
    const auto build = provenance_of(state);
    const bool is_same_step = build && build->memory && !build->memory->pending.empty() &&
                              build->version.same_as(next.version) && build->order == next.order &&
                              build->files == next.files &&
                              !has_lost_footing(state, job_.state_at(Start::Base)) &&
                              job_.compare_inputs(*build);
    return is_same_step ? std::optional(state) : std::nullopt;
  }

  [[nodiscard]] std::string lies_in(TimeRange range) const {
    return std::format("c{0} >= {1} AND c{0} < {2}", step_.position_of(axis_.column),
                       time_sql(axis_.unit, range.from_ms), time_sql(axis_.unit, range.until_ms));
  }

  // With literals in place of the variables, the query's conditions can pass over files.
  [[nodiscard]] QueryFacts facts_of(const std::string& sql, TimeRange range) const {
    Engine& engine = job_.site.engine;
    const SyntaxTree ends =
        parse_query(engine,
                    std::format("SELECT {}, {}", time_sql(axis_.unit, range.from_ms),
                                time_sql(axis_.unit, range.until_ms)),
                    "interval");
    syntax::Query query = *parse_query(engine, sql, job_.model.query.origin).root;
    WithInterval(syntax::as<syntax::Select>(*ends.root)->items).query(query);
    return analyse({std::make_shared<const syntax::Query>(std::move(query))});
  }

  [[nodiscard]] Filter filter_for(TimeRange range) const {
    const std::string sql =
        std::format("FROM t WHERE {0} >= getvariable('start') AND {0} < getvariable('end')",
                    sql::name(axis_.column));
    return facts_of(sql, range).filter_for({"t"});
  }

  // A row of another interval would be there twice, so it is left to that interval's own query.
  std::string rows_in(TimeRange range) {
    const Model& model = job_.model;
    set_interval(step_.session, axis_.unit, range);
    job_.bind_inputs(step_.session, facts_of(model.query.sql, range));
    return std::format(
        "SELECT * FROM ({}) WHERE CASE WHEN c{} IS NULL THEN error({}) ELSE {} END",
        step_.shaped(stage_model(job_.site.engine, step_.session, model, model.query)),
        step_.position_of(axis_.column),
        sql::text(std::format("column {} has a NULL, which lies in no interval", axis_.column)),
        lies_in(range));
  }

  std::string rows_of(TimeRange batch) {
    if (!axis_.has_query_for_each) return rows_in(batch);
    Strings parts;
    do {
      const int64_t end = std::min(interval_start(axis_.unit, batch.from_ms, 1), batch.until_ms);
      const std::string name = std::format("__reble_interval_{}", parts.size());
      step_.session.keep(name, rows_in({batch.from_ms, end}), step_.columns().size());
      parts.push_back(std::format("SELECT {} FROM {}", step_.all(), name));
      batch.from_ms = end;
    } while (batch.from_ms < batch.until_ms);
    return join(parts, " UNION ALL ");
  }

  Stepper& step_;
  const BuildJob& job_;
  const TimeAxis& axis_;
};

}  // namespace

Written step_by_time(Stepper& step) { return Backfill(step).write(); }

}  // namespace reble
