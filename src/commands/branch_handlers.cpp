#include <cmath>
#include <format>

#include "branching/lifecycle.h"
#include "branching/other_projects.h"
#include "commands/handlers.h"
#include "maintenance/idle_refs.h"
#include "maintenance/retired_tables.h"
#include "maintenance/trim.h"

namespace reble::handlers {
namespace {

Strings name_parts(const TableName& table) { return split(table.text(), '.'); }

// As Python prints a tuple, which is the form that scripts expect: "('sales', 'orders'):tag".
Strings ref_labels(const std::vector<std::pair<TableName, std::string>>& refs) {
  Strings labels;
  for (const auto& [table, ref] : refs)
    labels.push_back(std::format("('{}'):{}", join(name_parts(table), "', '"), ref));
  return labels;
}

// A branch that every change-set has left goes by its own name.
std::vector<Binding> bindings_of(const BranchRecord& record) {
  if (!record.bindings.empty()) return record.bindings;
  return {{record.name, "explicit"}};
}

}  // namespace

void branch_create(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const std::string name = arguments.text("name");
  const ChangeSet changeset = context.change_set(arguments, name);
  const BranchRecord record = create_branch(
      workspace, name, arguments.text("from_ref", workspace.settings.default_base), changeset);
  if (!std::ranges::contains(record.bindings, changeset.id, &Binding::changeset)) {
    workspace.report.warn(
        std::format("the change-set {} always publishes; to work on the branch, pass --branch {}",
                    changeset.id, name));
  }
  reply.branch = context.describe(changeset, name);
  reply.data = {{"branch", name}, {"base_ref", record.base_ref}, {"tables", record.scope.size()}};
}

void branch_list(Context& context, const Arguments& /*arguments*/, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const State state = workspace.load_state();
  Json branches = Json::array();
  for (const auto& [name, record] : state.branches()) {
    for (const Binding& binding : bindings_of(record)) {
      branches.push_back(
          {{"changeset", binding.changeset},
           {"key_source", binding.source},
           {"data_branch", name},
           {"base_ref", record.base_ref},
           {"scope", short_names(workspace, record.scope)},
           {"age_days", std::round(age_in_days(workspace, record.created_ms) * 100) / 100},
           {"author", record.author}});
    }
  }
  reply.data = {{"branches", branches}};
}

void branch_show(Context& context, const Arguments& arguments, Reply& reply) {
  Json refs = Json::array();
  const std::vector<TablePtr> tables = load_all_tables(context.workspace());
  const std::vector<BranchRecord> others = branches_of_others(context.workspace(), tables);
  for (const TablePtr& table : tables) {
    for (const auto& [name, ref] : table->metadata.refs) {
      const auto is_theirs = [&](const BranchRecord& record) {
        return record.claims(table->name, name) &&
               (ref.is_tag || record.scope.contains(table->name));
      };
      if (std::ranges::any_of(others, is_theirs)) continue;
      if (!name.contains(arguments.text("name")) || table->name.name == kStateTable) continue;
      refs.push_back(
          {{"table", name_parts(table->name)}, {"ref", name}, {"snapshot", ref.snapshot_id}});
    }
  }
  reply.data = {{"refs", refs}};
}

void branch_discard(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const State state = workspace.load_state();
  std::string name = arguments.text("name");
  const auto& confirm = context.caller().confirm;
  if (const BranchRecord* record = state.find(name);
      record != nullptr && confirm && !arguments.flag("yes")) {
    if (!confirm(std::format("Discard the branch {}, with {}?", name,
                             counted(std::ssize(record->scope), "table")))) {
      throw Error("nothing was discarded", "--yes discards without asking");
    }
  }
  const auto dropped = discard_branch(workspace, name);
  if (!dropped) {
    const BranchRecord* meant = state.bound_to(binding_for(workspace, {.id = name}));
    workspace.report.warn(
        std::format("there is no branch {}{}", name,
                    meant != nullptr ? "; that change-set's branch is " + meant->name : ""));
  }
  reply.data = {{"dropped_refs", dropped.value_or(0)}};
}

void gc(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const auto before = arguments.count("before_days");
  const BranchSettings& settings = workspace.settings;
  const double days = before ? static_cast<double>(*before) : settings.ttl_days;
  const std::optional<double>& revert_days = context.config().revert_days;
  Upkeep upkeep(workspace.warehouse, workspace.engine, workspace.report, settings.space);
  upkeep.dry_run = arguments.flag("dry_run");
  upkeep.meta_space = context.config().migrations.meta_space;
  if (revert_days) upkeep.revert_window_ms = static_cast<int64_t>(*revert_days * kMillisPerDay);

  const std::vector<TableRef> idle = remove_idle_refs(upkeep, settings.tag_prefix, days);
  Garbage garbage = collect_garbage(workspace, upkeep.all_tables(), days, upkeep.dry_run);
  for (auto* refs : {&garbage.foreign_pins, &garbage.foreign_branches})
    std::erase_if(*refs, [&](const TableRef& ref) { return std::ranges::contains(idle, ref); });
  Strings trimmed;
  int64_t expired_snapshots = 0;
  for (const auto& [table, count] :
       trim_model_tables(upkeep, {settings.default_base, revert_days.has_value()})) {
    trimmed.push_back(table.text());
    expired_snapshots += count;
  }
  Strings expired;
  for (const BranchRecord& record : garbage.branches) {
    for (const Binding& binding : bindings_of(record)) expired.push_back(binding.changeset);
  }
  Strings dropped;
  for (const TablePtr& table : garbage.tables) dropped.push_back(table->name.text());
  for (const TableName& table : free_retired_tables(upkeep)) dropped.push_back(table.text());
  if (const size_t foreign = garbage.foreign_pins.size() + garbage.foreign_branches.size();
      foreign > 0) {
    workspace.report.warn(std::format("left {} in place that this project did not create",
                                      counted(static_cast<int64_t>(foreign), "ref")));
  }
  reply.data = {{"expired_branches", expired},
                {"orphan_tags", ref_labels(garbage.foreign_pins)},
                {"dry_run", arguments.flag("dry_run")},
                {"orphan_branches", ref_labels(garbage.foreign_branches)},
                {"dropped_tables", dropped},
                {"trimmed_tables", trimmed},
                {"expired_snapshots", expired_snapshots},
                {"removed_refs", ref_labels(idle)}};
}

}  // namespace reble::handlers
