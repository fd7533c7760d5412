#include "build/maintenance.h"

#include <format>

#include "build/binding.h"
#include "build/decide.h"
#include "build/engine_choice.h"
#include "engine/duckdb/database.h"
#include "increments/increment.h"
#include "project/view_versions.h"

namespace reble {
namespace {

std::string place_in_model(const Model& model, std::optional<size_t> offset) {
  const UserQuery& query = model.query;
  // A place in a translation means nothing in the user's file.
  if (!offset || !query.source.empty()) return query.origin;
  if (!query.explain) return std::format("{}:{}", query.origin, line_at(query.sql, *offset));
  const std::string placed = query.explain(offset, "");
  return placed.substr(0, placed.find(": "));
}

MaintenancePlan::Remark remark_on(const Model& model, const QueryFinding& finding) {
  return {place_in_model(model, finding.offset), finding.words, finding.advice};
}

QueryFinding finding_for(const Model& model, const Reason& reason) {
  QueryFinding finding{.words = reason.words()};
  if (reason.cause != Cause::Untracked) return finding;
  const std::string call = lower(*model.facts.untracked.begin());
  const size_t at = lower(model.query.sql).find(trim(call.substr(call.rfind(' ') + 1), ")"));
  if (at != std::string::npos) finding.offset = at;
  finding.advice = model.facts.clock == ClockUse::Instant ? "use current_date, or a column's time"
                   : std::ranges::all_of(model.facts.files, is_view_mark)
                       ? "derive the value from the row instead"
                       : "load the file into a table";
  return finding;
}

}  // namespace

std::string in_words(const Model& model, const QueryFinding& finding) {
  const std::string place = place_in_model(model, finding.offset);
  return place == model.query.origin ? finding.words : std::format("{} ({})", finding.words, place);
}

const Model* reader_of_order(const Model& model) {
  const auto reader = std::ranges::find_if(model.children, [](const Model* child) {
    return child->facts.minds_order && !child->render;
  });
  return reader == model.children.end() ? nullptr : *reader;
}

bool is_beyond_the_rules(const duck::SqlError& error) {
  return std::ranges::contains(
      Strings{"Binder", "Catalog", "Mismatch Type", "Not implemented", "Parser"}, error.kind());
}

Fields columns_on_empty_inputs(const BuildSite& site, const BranchView& view, const Model& model) {
  DuckDbSession session(site.engine, site.warehouse.storage);
  for (const auto& [spelling, table] : model.inputs)
    session.bind_empty(spelling, read_input(view, model, table).schema().fields);
  return session.stage(model.query).columns;
}

std::vector<InputRows> unchanged_inputs(DuckDbSession& session, const BranchView& view,
                                        const Model& model) {
  std::vector<InputRows> inputs;
  for (const auto& [spelling, table] : model.inputs) {
    const TableState state = read_input(view, model, table);
    inputs.emplace_back(session, spelling, state, state, model.facts);
  }
  return inputs;
}

MaintenancePlan plan_maintenance(const BuildSite& site, const BranchView& view,
                                 const Model& model) {
  if (model.refusal) throw Error(*model.refusal);
  const EngineOptions& options = site.engine.options();
  if (const auto reason =
          why_never_patched(model, engine_to_build(options, model),
                            options.settings_that_shape_rows().contains("default_collation")))
    return {.obstacle = remark_on(model, finding_for(model, *reason))};
  columns_on_empty_inputs(site, view, model);
  DuckDbSession session(site.engine, site.warehouse.storage);
  try {
    Increment increment(session, model.query, unchanged_inputs(session, view, model),
                        {.is_thrifty = site.increments.use_for(model) == IncrementUse::Auto,
                         .date_before = "2000-01-01",
                         .date_now = "2000-01-02",
                         .engine = engine_to_build(options, model)});
    if (const Model* reader = reader_of_order(model); reader != nullptr && increment.is_sorted())
      throw Obstacle({.words = Reason{Cause::OrderIsRead, reader->name}.words(),
                      .advice = "give that model an ORDER BY of its own"});
    const Maintenance found = increment.explain();
    MaintenancePlan plan;
    for (const QueryFinding& rule : found.rules) plan.rules.push_back(remark_on(model, rule));
    if (found.whole) plan.whole = remark_on(model, *found.whole);
    return plan;
  } catch (const Obstacle& obstacle) {
    return {.obstacle = remark_on(model, obstacle.finding)};
  } catch (const duck::SqlError& error) {
    if (!is_beyond_the_rules(error)) throw;
    const Reason reason{Cause::NotUnderstood, split(error.what(), '\n').front()};
    return {.obstacle = remark_on(model, {.words = reason.words()})};
  }
}

}  // namespace reble
