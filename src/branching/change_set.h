#pragma once

#include <optional>

#include "branching/workspace.h"

namespace reble {

// Which piece of work a command is about.
struct ChangeSet {
  std::string id;
  std::string source;          // explicit, env, git or default.
  std::string branch;          // From --branch, which overrides the id's own.
  bool overrides_git = false;  // A flag names it, in place of a git branch other than the base.
};

std::string sanitise_branch_name(std::string_view id, const BranchSettings& settings);

// Whether work under this change-set goes to the base itself.
bool names_base(const ChangeSet& changeset, const BranchSettings& settings);

// Whether a refresh under this change-set goes to the base.
bool names_nightly_job(const ChangeSet& changeset);

// The branch that a change-set means.
struct Target {
  BranchRecord record;  // The stored one, or the one that a first run would store.
  Binding binding;
  bool named = false;  // By --branch.
  bool exists = false;
  bool is_base = false;        // It names main itself, and `record` is an empty view of that.
  bool is_deliberate = false;  // Nobody comes to name the base in that way by accident.
  bool promoted = false;       // It does not exist because it was promoted.
  std::optional<Rehearsal> rehearsal;  // What a run puts in place of the record's.
};

Binding binding_for(const Workspace& workspace, const ChangeSet& changeset);
BranchRecord new_record(const Workspace& workspace, std::string name, std::string base_ref);
// A new branch avoids the refs that `tables` already have.
Target resolve_target(const Workspace& workspace, CatalogView& catalog, const ChangeSet& changeset,
                      std::span<const TableName> tables);
// Returns whether the record lacked the binding.
bool bind(BranchRecord& record, const Binding& binding);

}  // namespace reble
