#include "branching/change_set.h"

#include <format>

#include "base/ids.h"
#include "branching/other_projects.h"
#include "publish/refs.h"

namespace reble {
namespace {

constexpr size_t kMaxNameLength = 255;

std::string with_user_suffix(const std::string& name, const std::string& user, int attempt) {
  std::string letters = replace_all(underscored(user), "_", "");
  if (letters.empty()) letters = "user";
  const std::string suffix =
      std::format("__{}{}{}", letters.substr(0, 12), sha256_hex(name + ":" + letters).substr(0, 6),
                  attempt > 1 ? std::format("_{}", attempt) : "");
  return name.substr(0, kMaxNameLength - suffix.size()) + suffix;
}

bool is_taken(const Workspace& workspace, CatalogView& catalog, std::span<const TableName> tables,
              const std::string& branch) {
  return catalog.state().find(branch) != nullptr || branch == kMain ||
         branch == workspace.settings.default_base ||
         std::ranges::any_of(tables, [&](const TableName& name) {
           const TablePtr table = catalog.table(name);
           if (!table) return false;
           const auto& refs = table->metadata.refs;
           const auto pin = refs.find(pin_tag(workspace.settings.tag_prefix, branch, name));
           // A pin with an age is another project's, and ours will take another name. The Python
           // tool's have none.
           return (refs.contains(branch) && (workspace.project().find(name) != nullptr ||
                                             !is_others_branch(workspace, *table, branch))) ||
                  (pin != refs.end() && !pin->second.max_ref_age_ms);
         });
}

}  // namespace

std::string sanitise_branch_name(std::string_view id, const BranchSettings& settings) {
  std::string name(id);
  for (const auto& [from, to] : settings.name_replacements) name = replace_all(name, from, to);
  name = join(split_list(underscored(name), "_"), "_");
  return name.empty() ? "unnamed" : name.substr(0, kMaxNameLength);
}

bool names_base(const ChangeSet& changeset, const BranchSettings& settings) {
  // Nobody chose a git branch's name with sanitising in mind, so there only the exact name counts.
  return changeset.id == settings.default_base ||
         (changeset.source != "git" &&
          sanitise_branch_name(changeset.id, settings) == settings.default_base);
}

bool names_nightly_job(const ChangeSet& changeset) {
  return changeset.id == "local" && changeset.branch.empty() &&
         (changeset.source == "explicit" || changeset.source == "env");
}

Binding binding_for(const Workspace& workspace, const ChangeSet& changeset) {
  return {changeset.id, changeset.source, changeset.id == "local" ? workspace.actor.user : ""};
}

BranchRecord new_record(const Workspace& workspace, std::string name, std::string base_ref) {
  return {.name = std::move(name),
          .epoch = random_hex(12),
          .base_ref = std::move(base_ref),
          .author = workspace.actor.user,
          .created_ms = workspace.warehouse.clock()};
}

Target resolve_target(const Workspace& workspace, CatalogView& catalog, const ChangeSet& changeset,
                      std::span<const TableName> tables) {
  const BranchSettings& settings = workspace.settings;
  const State& state = catalog.state();
  const bool named = !changeset.branch.empty();
  Target target{.binding = binding_for(workspace, changeset), .named = named};
  const std::string plain = named ? changeset.branch : sanitise_branch_name(changeset.id, settings);
  if (named ? plain == settings.default_base || plain == kMain : names_base(changeset, settings)) {
    const std::string base = named ? plain : settings.default_base;
    target.record = {.name = base, .base_ref = base};
    target.is_base = true;
    target.is_deliberate = changeset.overrides_git;
    return target;
  }
  if (const BranchRecord* stored = named ? state.find(plain) : state.bound_to(target.binding)) {
    target.record = *stored;
    target.exists = true;
    return target;
  }
  std::string name = plain;
  for (int attempt = 1; !named && is_taken(workspace, catalog, tables, name); ++attempt) {
    name = with_user_suffix(plain, workspace.actor.user, attempt);
  }
  target.record = new_record(workspace, name, settings.default_base);
  target.promoted = state.was_promoted(target.binding, changeset.branch);
  return target;
}

bool bind(BranchRecord& record, const Binding& binding) {
  if (std::ranges::any_of(record.bindings,
                          [&](const Binding& bound) { return bound.names(binding); }))
    return false;
  record.bindings.push_back(binding);
  return true;
}

}  // namespace reble
