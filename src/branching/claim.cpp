#include "branching/claim.h"

#include <format>

#include "branching/lifecycle.h"
#include "migrations/batch_committer.h"
#include "publish/journal.h"

namespace reble {
namespace {

std::string change_set_name(const Binding& binding) {
  return std::format("change-set {}{}", binding.changeset,
                     binding.owner.empty() ? "" : " of " + binding.owner);
}

// Returns what stands in the way, if it is neither finished nor aborted now.
std::string settle(const Workspace& workspace, const BranchRecord& record, const Lease& lease) {
  const std::string& space = workspace.settings.space;
  if (record.journal.is_aborting) {
    abort_journal(workspace.warehouse, space, record, lease);
    return {};
  }
  BatchCommitter migrations(workspace.migrator);
  const JournalOutcome outcome =
      finish_journal(workspace.warehouse, space, record, lease, migrations);
  if (outcome.obstacle.empty())
    workspace.report.warn(
        std::format("finished the promote of {}, which had been cut off", record.name));
  return outcome.has_begun() ? outcome.obstacle : "";
}

}  // namespace

Strings run_lease_names(const Target& target) {
  if (target.is_base) return {"runs of " + target.record.base_ref};
  Strings names{change_set_name(target.binding)};
  if (target.exists || target.named) names.push_back("branch " + target.record.name);
  return names;
}

Strings promote_lease_names(const BranchRecord& record) {
  Strings names{"branch " + record.name};
  for (const Binding& binding : record.bindings) names.push_back(change_set_name(binding));
  for (const TableName& table : record.scope) names.push_back("table " + table.text());
  for (const TableName& table : record.departures.retired | std::views::keys)
    names.push_back("table " + table.text());
  for (const TableName& table : record.departures.renamed | std::views::values)
    names.push_back("table " + table.text());
  return names;
}

std::unique_ptr<Lease> take_lease(const Workspace& workspace, const Strings& names) {
  return std::make_unique<Lease>(workspace.warehouse, workspace.settings.space, names,
                                 workspace.actor.user, workspace.actor.leases, workspace.report);
}

std::vector<BranchRecord> transient_branches(const State& state, const std::string& base_ref) {
  std::vector<BranchRecord> found;
  for (const auto& [name, record] : state.branches()) {
    if (record.transient && record.base_ref == base_ref) found.push_back(record);
  }
  return found;
}

bool clear_transient_branches(const Workspace& workspace, const std::string& base_ref) {
  const auto left_over = transient_branches(workspace.load_state(), base_ref);
  for (const BranchRecord& record : left_over) {
    if (record.journal.is_open()) {
      const auto lease = take_lease(workspace, promote_lease_names(record));
      const State state = workspace.load_state();
      if (const BranchRecord* now = state.find(record.name);
          now != nullptr && now->journal.is_open())
        settle(workspace, *now, *lease);
    }
    // Whatever it could not publish is stale, and so this run's to build.
    discard_branch(workspace, record.name, true);
  }
  return !left_over.empty();
}

void finish_other_promotes(const Workspace& workspace, const BranchRecord& record,
                           const Lease& lease) {
  const State state = workspace.load_state();
  for (const auto& [name, other] : state.branches()) {
    const auto is_shared = [&](const JournalEntry& entry) {
      return record.scope.contains(entry.table) || record.scope.contains(entry.renamed_to) ||
             record.departures.retired.contains(entry.table);
    };
    if (name == record.name || other.base_ref != record.base_ref ||
        std::ranges::none_of(other.journal.entries, is_shared))
      continue;
    const std::string obstacle = settle(workspace, other, lease);
    if (obstacle.empty()) continue;
    if (other.transient) {
      discard_branch(workspace, name, true);
      continue;
    }
    throw Error(Exit::Blocked,
                std::format("the promote of {} is half done, and shares a table with this one ({})",
                            name, obstacle),
                std::format("finish it with reble promote --branch {0}, or end it with reble "
                            "promote --abort --branch {0}",
                            name));
  }
}

}  // namespace reble
