#include "branching/other_projects.h"

#include <fnmatch.h>

#include <format>

#include "publish/refs.h"

namespace reble {

bool is_own_table(const Workspace& workspace, const Table& table) {
  const auto owner = owner_of(table, workspace.settings.default_base);
  return owner && same_name(*owner, workspace.settings.space);
}

std::optional<std::string> other_owner(const Workspace& workspace, const TablePtr& table) {
  auto owner = table ? owner_of(*table, workspace.settings.default_base) : std::nullopt;
  return owner && same_name(*owner, workspace.settings.space) ? std::nullopt : owner;
}

bool is_others_branch(const Workspace& workspace, const Table& table, const std::string& branch) {
  const Snapshot* head = table.metadata.snapshot(table.metadata.head(branch));
  const auto project = head == nullptr ? std::nullopt : project_behind(*head, table.name);
  return project && !same_name(*project, workspace.settings.space);
}

bool may_take_over(const Workspace& workspace, const TableName& table) {
  return std::ranges::any_of(workspace.settings.taken_over, [&](const std::string& pattern) {
    return is_name_of(workspace, pattern, table) ||
           fnmatch(pattern.c_str(), table.text().c_str(), FNM_CASEFOLD) == 0;
  });
}

std::optional<Error> find_trespass(const Workspace& workspace, const BranchView& view,
                                   const Model& model) {
  const auto owner = other_owner(workspace, view.catalog().table(model.table));
  const std::string table = model.table.text();
  if (!owner || may_take_over(workspace, model.table)) return std::nullopt;
  return Error(
      Exit::Blocked,
      std::format("{}:{}: the table {} belongs to the project whose warehouse.namespace is {}",
                  model.query.origin, model.name_line, table, *owner),
      std::format("give the model another name or namespace; or, to take the table from that "
                  "project, list {} under lineage.take_over in reble.yml",
                  table));
}

std::vector<BranchRecord> branches_of_others(const Workspace& workspace,
                                             std::span<const TablePtr> tables) {
  std::vector<BranchRecord> records;
  for (const TablePtr& table : tables) {
    if (table->name.name != kStateTable || table->name.space == workspace.settings.space) continue;
    try {
      const State state(table->name, table);
      records.append_range(state.branches() | std::views::values);
    } catch (const Error&) {
      continue;  // It may be of a later version.
    }
  }
  return records;
}

std::string new_pin_tag(const Workspace& workspace, const std::string& branch,
                        const TableName& table, const TableState& state) {
  const BranchSettings& settings = workspace.settings;
  std::string usual = pin_tag(settings.tag_prefix, branch, table);
  // A table without a snapshot gets its tag later, if at all.
  if (!state.table || (state.snapshot() != nullptr && !state.table->metadata.head(usual)))
    return usual;
  return pin_tag(settings.tag_prefix, branch + "__" + underscored(settings.space), table);
}

}  // namespace reble
