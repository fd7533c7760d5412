#include "branching/gate.h"

#include <format>

#include "branching/breakage.h"
#include "branching/forgetting.h"
#include "branching/leaving.h"
#include "branching/lifecycle.h"
#include "branching/run_expectations.h"
#include "publish/provenance.h"

namespace reble {
namespace {

void diff_afresh(const Workspace& workspace, const BranchView& view, const PromotePlan& plan,
                 BranchDiffOptions options, Promotion& promotion) {
  // Without a rebuild, diff has shown these rows already.
  options.sample_limit =
      std::min<int64_t>(workspace.settings.max_rows_dumped, plan.needs_rebuild ? INT64_MAX : 5);
  for (const Model* model : plan.models) {
    if (!view.has_built(model->table)) continue;
    try {
      promotion.diffs.push_back(diff_branch_table(workspace, view, model->table, options));
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      promotion.failed_diffs[model->table] = error.what();
      workspace.report.warn(std::format("no fresh diff of {}: {}", model->name, error.what()));
    }
  }
}

Strings find_breaches(const Workspace& workspace, const BranchView& view,
                      const PromoteOptions& options, const BranchDiffOptions& comparison,
                      const Promotion& promotion) {
  Strings breaches;
  for (const Expectation& expectation : options.expectations) {
    for (const TableDiff& diff : promotion.diffs) {
      if (const std::string breach = find_breach(workspace, view, expectation, diff, comparison);
          !breach.empty())
        breaches.push_back(std::format("{}: {}: {}", expectation.text, diff.table.text(), breach));
    }
    for (const TableName& table : promotion.failed_diffs | std::views::keys)
      breaches.push_back(
          std::format("{}: {} could not be compared", expectation.text, table.text()));
  }
  return breaches;
}

// Only of those that are up to date, so that a model which was deleted is named once at most.
void warn_of_unknown_readers(const Workspace& workspace, const BranchView& view,
                             const std::set<TableName>& published) {
  for (const TablePtr& table : tables_without_model(workspace)) {
    const auto built = provenance_of(TableState::at_ref(table, workspace.settings.default_base));
    if (!built || view.record().departures.retired.contains(table->name)) continue;
    Strings changed;
    for (const TableName& input : published) {
      const auto read = built->inputs.find(input.text());
      const int64_t rows = rows_version(view.base(input));
      const bool changes =
          view.record().rehearsal.tables.contains(input) || rows_version(view.read(input)) != rows;
      if (changes && read != built->inputs.end() && read->second.rows == rows)
        changed.push_back(short_name(workspace, input));
    }
    if (!changed.empty())
      workspace.report.warn(std::format(
          "{} reads {}, and is neither rebuilt nor checked, since this checkout has no such model; "
          "change-set {} published it",
          short_name(workspace, table->name), join(changed), built->changeset));
  }
}

void note_discards(const Workspace& workspace, const BranchView& view,
                   const std::set<TableName>& published, const PromoteOptions& options,
                   Promotion& promotion) {
  for (const auto& [table, order] : view.record().orders) {
    if (!order.afresh || !published.contains(table)) continue;
    if (const auto rows = remembered_rows(workspace, view.base(table), view.record().base_ref);
        rows > 0)
      promotion.discarded[table] = *rows;
  }
  const auto& retired = view.record().departures.retired;
  for (const TableName& table : retired | std::views::keys) {
    if (const auto rows = remembered_rows(workspace, view.base(table), kMain); rows > 0)
      promotion.discarded[table] = *rows;
  }
  if (const auto error = refuse_discards(workspace, promotion.discarded, options.discards)) {
    if (retired.empty()) throw Refusal(*error, promotion);
    throw Refusal(
        {error->code(), error->what(),
         std::format("if a model was renamed, {} and run again; or{} {}",
                     std::ranges::any_of(workspace.project().models(), &Model::is_from_dbt)
                         ? "give it its old name as its alias"
                         : "add '-- renamed_from: OLD' to it",
                     view.record().transient ? " run this on a branch, and then," : ",",
                     error->hint())},
        promotion);
  }
  for (const auto& [table, rows] : promotion.discarded)
    workspace.report.warn(std::format("{} {}, which discards its {}", short_name(workspace, table),
                                      retired.contains(table) ? "is retired" : "starts over",
                                      counted(rows, "remembered row")));
}

}  // namespace

void pass_gate(const Workspace& workspace, const BranchView& view, const PromotePlan& plan,
               const PromoteOptions& options, Promotion& promotion) {
  std::set<TableName> published = changed_tables(view);
  for (const Model* model : plan.left_out) published.erase(model->table);
  if (!options.just_built) warn_of_unknown_readers(workspace, view, published);
  if (const auto obstacle = find_obstacle_to_leaving(workspace, view, published))
    throw Refusal(*obstacle, promotion);
  note_discards(workspace, view, published, options, promotion);
  // The checks must see main's rows of what is left out, as its readers will.
  BranchRecord as_published = view.record();
  std::erase_if(as_published.scope,
                [&](const TableName& table) { return !published.contains(table); });
  const BranchView after(view.catalog(), as_published);
  if (const auto broken = broken_by_promote(workspace, after, published))
    throw Refusal(*broken, promotion);
  promotion.checks = run_gating_checks(workspace, after, published, !options.is_nightly);
  if (!options.is_nightly) promotion.checks_seen = hashes_of_checks(workspace);
  if (const auto failure = failure_of(promotion.checks, "mend the model, its input or the check"))
    throw Refusal(*failure, promotion);

  if (options.just_built) {
    // The run has judged its own builds.
    if (plan.needs_rebuild)
      promotion.faults =
          judge_expectations(workspace, view, plan.models, options.expectations, options.leniency);
    if (!promotion.faults.empty()) throw Refusal(not_as_expected(promotion.faults), promotion);
  }
  const auto& retired = view.record().departures.retired;
  if (options.just_built ? retired.empty() : options.expectations.empty() && !plan.needs_rebuild)
    return;
  Baseline baseline(workspace, view);
  const BranchDiffOptions comparison{.baseline = options.judges_newer_input ? nullptr : &baseline,
                                     .leniency = options.leniency,
                                     .is_exact = options.is_exact};
  if (!options.just_built) diff_afresh(workspace, view, plan, comparison, promotion);
  for (const TableName& table : retired | std::views::keys)
    promotion.diffs.push_back(diff_of_retirement(workspace, view, table));
  const Strings breaches = find_breaches(workspace, view, options, comparison, promotion);
  if (breaches.empty()) {
    promotion.expectations_met =
        Strings(std::from_range, options.expectations | std::views::transform(&Expectation::text));
    return;
  }
  throw Refusal({Exit::Blocked, "the changes are not as expected\n  " + join(breaches, "\n  "),
                 "review them with reble diff"},
                promotion);
}

}  // namespace reble
