#include "branching/publish_run.h"

#include <format>

#include "branching/blame.h"
#include "branching/run_expectations.h"
#include "project/selector.h"
#include "publish/refs.h"

namespace reble {
namespace {

// Takes the models off the branch, which then reads the base's rows of them.
BranchRecord take_off_branch(const Workspace& workspace, const BranchRecord& known,
                             const Faults& faults) {
  BranchRecord record;
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    CatalogView catalog = workspace.look_at(known);
    State state = catalog.state();
    record = state.still_open(known);
    for (const Fault& fault : faults) {
      const TableName& table = fault.model->table;
      if (record.scope.erase(table) == 0) continue;
      remove_ref(transaction, catalog.table(table), record.name);
      record.orders.erase(table);
      record.departures.renamed.erase(table);
      record.anchors.erase(table);
    }
    // Last, since a ref without a record would be nobody's to remove.
    state.put(record);
    state.save(transaction);
  });
  return record;
}

class RunPublisher {
 public:
  RunPublisher(const Workspace& workspace, const RunPlan& plan, BranchRecord record,
               RunOutcome& outcome)
      : workspace_(workspace),
        plan_(plan),
        record_(std::move(record)),
        outcome_(outcome),
        options_{.changeset = plan.target.binding.changeset,
                 .just_built = true,
                 .is_nightly = plan.selection.keep_sql,
                 .discards = names_of(
                     {std::from_range,
                      select_models(workspace.project(), plan.selection.full_refresh).models}),
                 .expectations = plan.selection.expectations,
                 .leniency = plan.selection.leniency} {}

  void publish() {
    if (!hold_back(std::exchange(outcome_.faults, {})) || !meet_expectations()) return;
    // Each refusal holds back at least one more model, or ends the run.
    while (true) {
      try {
        outcome_.promotion = promote(workspace_, record_, options_);
        add_checks(outcome_.promotion->checks);
        return;
      } catch (const Refusal& refusal) {
        if (!get_past(refusal)) return;
      }
    }
  }

 private:
  // Each model's first fault is its reason.
  void add_faults(const Faults& found) {
    for (const Fault& fault : found) {
      if (!std::ranges::contains(outcome_.faults, fault.model, &Fault::model))
        outcome_.faults.push_back(fault);
    }
  }

  // Returns whether there is still something to publish.
  bool hold_back(const Faults& found) {
    if (found.empty()) return true;
    add_faults(found);
    if (!plan_.selection.keep_going) return false;
    add_descendants(workspace_.project(), plan_.scope.models, outcome_.faults);
    record_ = take_off_branch(workspace_, record_, outcome_.faults);
    CatalogView catalog = workspace_.look_at(record_);
    return !changed_tables(BranchView(catalog, record_)).empty();
  }

  bool meet_expectations() {
    if (options_.expectations.empty()) return true;
    CatalogView catalog = workspace_.look_at(record_);
    outcome_.breaches = judge_expectations(workspace_, BranchView(catalog, record_),
                                           workspace_.project().models_of(record_.scope),
                                           options_.expectations, options_.leniency);
    if (!outcome_.breaches.empty()) outcome_.errors.push_back(not_as_expected(outcome_.breaches));
    return hold_back(outcome_.breaches);
  }

  // Returns whether to promote again. Throws the refusal if it stands against the whole run.
  bool get_past(const Refusal& refusal) {
    const Promotion& evidence = refusal.evidence();
    CatalogView catalog = workspace_.look_at(record_);
    // The promote may have moved the pins.
    record_ = catalog.state().still_open(record_);
    const Faults faults = blame(workspace_, BranchView(catalog, record_), evidence);
    for (const Fault& fault : evidence.faults) {
      if (fault.cause == Fault::Cause::Expectation) outcome_.breaches.push_back(fault);
    }
    const bool has_failed_checks = std::ranges::any_of(evidence.checks, &CheckResult::blocks);
    const bool may_go_on = !faults.empty() || (has_failed_checks && !options_.is_nightly);
    if (!plan_.selection.keep_going || !may_go_on) {
      add_faults(faults);
      add_checks(evidence.checks);
      throw Refusal(refusal);
    }
    // A new check of tables that the run leaves alone stops no model. It stays new, since a
    // promote of this kind notes none as seen.
    options_.is_nightly |= faults.empty();
    CheckResults decisive = evidence.checks;
    std::erase_if(decisive, [&](const CheckResult& result) {
      return !result.blocks() ||
             !(faults.empty() || std::ranges::contains(faults, reason_of(result), &Fault::reason));
    });
    add_checks(decisive);
    if (const auto failure = failure_of(decisive, "mend the model, its input or the check"))
      outcome_.errors.push_back(*failure);
    return hold_back(faults);
  }

  // A check that has held a model back stays a failure, though it passes without that model.
  void add_checks(const CheckResults& results) {
    const CheckResults earlier = outcome_.checks;
    for (const CheckResult& result : results) {
      const auto is_same = [&](const CheckResult& other) {
        return other.check.place == result.check.place && other.check.name == result.check.name;
      };
      if (std::ranges::none_of(earlier, is_same)) outcome_.checks.push_back(result);
    }
  }

  const Workspace& workspace_;
  const RunPlan& plan_;
  BranchRecord record_;
  RunOutcome& outcome_;
  PromoteOptions options_;
};

}  // namespace

void publish_run(const Workspace& workspace, const RunPlan& plan, const BranchRecord& record,
                 RunOutcome& outcome) {
  if (std::ranges::contains(outcome.errors, Exit::Interrupted, &Error::code)) return;
  RunPublisher(workspace, plan, record, outcome).publish();
}

Error about_held_back(const Faults& faults) {
  Strings lines{std::format("held back {}", counted(std::ssize(faults), "model"))};
  for (const Fault& fault : faults)
    lines.push_back(std::format("{}: {}", fault.model->name, fault.reason));
  return {Exit::Blocked, join(lines, "\n  "),
          "they keep their published rows; once the cause is mended, run again"};
}

}  // namespace reble
