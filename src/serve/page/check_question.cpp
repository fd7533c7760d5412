#include "base/printable.h"
#include "branching/check_sql.h"
#include "branching/checks.h"
#include "branching/measured_checks.h"
#include "commands/handlers.h"
#include "engine/dialect.h"
#include "engine/duckdb_session.h"
#include "project/project_query.h"
#include "project/view_inputs.h"
#include "serve/page/questions.h"
#include "serve/page/subject.h"

namespace reble::serve::questions {
namespace {

constexpr size_t kLongestSampleValue = 2000;

// Whoever built the branch wrote it, so it may reach no more than a query from the page.
CheckResult run_confined(const Workspace& workspace, const BranchView& view, const Model& model,
                         Check check) {
  CheckResult result{model.name, check};
  try {
    if (check.kind == Check::Kind::Expression &&
        workspace.engine.options().dialect != kDuckDbDialect)
      check.sql = translate_condition(workspace.engine, check.sql);
    const ReadQuery read =
        ViewInputs(workspace.engine, workspace.warehouse.catalog, workspace.project().names())
            .written_out(read_duckdb_query(
                workspace.engine, workspace.sources.definitions(),
                {bad_rows_sql(model, view.read(model.table).schema().fields, check), check.place}));
    Engine engine(workspace.engine.options());
    DuckDbSession session(engine, workspace.warehouse.storage);
    for (const auto& [spelling, table] : resolve_inputs(read.facts, workspace.project().names())) {
      const TableState state = view.read(table);
      if (!state.table) throw Error("there is no table " + table.text());
      session.bind_table(spelling, state, read.facts.filter_for(spelling));
    }
    session.confine();
    const Relation rows = session.stage(read.query);
    result.failing_rows = session.rows("SELECT count(*) FROM " + rows.from)[0][0];
    if (result.failing_rows != 0) result.samples = sample_rows(session, rows);
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    result.problem = split(error.what(), '\n').front();
  }
  return result;
}

}  // namespace

void checks(Context& context, const Arguments& arguments, Reply& reply) {
  Subject subject(context, arguments);
  if (subject.branch() == nullptr) throw Error(Exit::Usage, "checks are run on an open branch");
  const BranchView& view = *subject.branch();
  const Workspace& workspace = subject.workspace();
  CheckResults results = run_gating_checks(workspace, view, changed_tables(view));
  for (const auto& [table, check] : subject.recorded_checks())
    results.push_back(run_confined(workspace, view, *workspace.project().find(table), check));
  reply.data = {{"checks", to_json(results)}, {"refusals", Json::array()}};
  for (Json& check : reply.data["checks"]) {
    for (Json& sample : check["samples"]) {
      for (Json& value : sample) value = shortened(shown(value), kLongestSampleValue);
    }
  }
  // They depend on the checkout from which it is promoted.
  if (const BranchRecord& record = view.record();
      subject.unlike_checkout().empty() && !record.bindings.empty())
    reply.data["refusals"] = handlers::describe_refusals(
        workspace, {.record = record, .binding = record.bindings[0], .exists = true}, view);
}

}  // namespace reble::serve::questions
