#include "branching/anchors.h"

#include <format>

#include "branching/other_projects.h"
#include "publish/pin_tags.h"
#include "publish/promote_log.h"
#include "publish/refs.h"

namespace reble {
namespace {

// A ref of that name may hold someone's commits, which building here would cut off.
void check_ref_is_free(const Workspace& workspace, const TableState& base,
                       const std::string& branch) {
  const Snapshot* head =
      base.table ? base.table->metadata.snapshot(base.table->metadata.head(branch)) : nullptr;
  if (head == nullptr) return;
  if (head->id != base.snapshot_id && is_others_branch(workspace, *base.table, branch))
    throw Error(Exit::Usage,
                std::format("another project has a branch {} on the table {}", branch,
                            base.table->name.text()),
                "choose another name with --branch");
  const bool is_tag = base.table->metadata.refs.at(branch).is_tag;
  if (!is_tag &&
      (head->id == base.snapshot_id || property(head->summary, "reble.branch") == branch))
    return;
  throw Error(Exit::Usage,
              std::format("table {} already has a ref {} that reble did not make",
                          base.table->name.text(), branch),
              "choose another name with --branch");
}

class Anchoring {
 public:
  Anchoring(const Workspace& workspace, Transaction& transaction, PinTags& pins,
            CatalogView& catalog, BranchRecord& record)
      : workspace_(workspace),
        transaction_(transaction),
        pins_(pins),
        catalog_(catalog),
        record_(record) {}

  [[nodiscard]] TableState base(const TableName& table) const {
    return BranchView(catalog_, {.base_ref = record_.base_ref}).base(table);
  }

  void move_to_base(const TableName& table) {
    const std::string tag = record_.anchors[table].tag;
    record_.anchors[table] = anchor_at(base(table));
    record_.anchors[table].tag = tag;
    if (!tag.empty()) pins_.set(base(table), tag, record_, workspace_.settings.keep_refs_ms());
  }

  // Anchors what the branch writes or reads and has no anchor for, and pins what it reads.
  void fill_gaps() {
    for (const TableName& table : record_.scope) {
      if (!record_.anchors.contains(table)) move_to_base(table);
    }
    for (const TableName& table : workspace_.project().outside_inputs(record_.scope)) {
      const auto known = record_.anchors.find(table);
      const bool lost =
          known != record_.anchors.end() && !anchored_state(known->second, catalog_.table(table));
      if (lost)
        workspace_.report.warn(std::format(
            "the pinned snapshot of {} is gone, so it is pinned again as it is now", table.text()));
      if (known != record_.anchors.end() && !known->second.tag.empty() && !lost) {
        restore_pin(table, known->second);
        continue;
      }
      if (workspace_.settings.pin_inputs && record_.anchors[table].tag.empty())
        record_.anchors[table].tag = new_pin_tag(workspace_, record_.name, table, base(table));
      move_to_base(table);
    }
  }

  void drop_model(const TableName& table) {
    if (remove_ref(transaction_, catalog_.table(table), record_.name)) {
      workspace_.report.warn(std::format("the model {} is gone, so its table leaves the branch",
                                         short_name(workspace_, table)));
    }
    pins_.remove(catalog_.table(table), record_.anchors[table].tag);
    record_.scope.erase(table);
    record_.anchors.erase(table);
    record_.orders.erase(table);
  }

 private:
  // Where the record and the pins are separate commits, a crash can come between them.
  void restore_pin(const TableName& table, const Anchor& anchor) {
    const TableState pinned = anchored_state(anchor, catalog_.table(table)).value_or(TableState());
    pins_.restore(pinned, anchor.tag, record_, workspace_.settings.keep_refs_ms());
  }

  const Workspace& workspace_;
  Transaction& transaction_;
  PinTags& pins_;
  CatalogView& catalog_;
  BranchRecord& record_;
};

BranchRecord record_to_extend(const State& state, const Target& target) {
  if (target.exists) return state.still_open(target.record);
  const BranchRecord* rival = state.find(target.record.name);
  if (rival == nullptr) return target.record;
  // It was opened a moment ago: fine if by us, or for the same change-set.
  if (rival->epoch == target.record.epoch || state.bound_to(target.binding) == rival) return *rival;
  throw Error(std::format("another change-set has just taken the branch {}", rival->name),
              "run again");
}

}  // namespace

std::set<TableName> removed_models(const Project& project, const BranchRecord& record) {
  std::set<TableName> removed = record.scope;
  std::erase_if(removed, [&](const TableName& table) { return project.find(table) != nullptr; });
  return removed;
}

BranchRecord for_planning(const Workspace& workspace, BranchRecord record) {
  for (const TableName& table : removed_models(workspace.project(), record)) {
    record.scope.erase(table);
    record.anchors.erase(table);
  }
  std::erase_if(record.anchors, [&](const auto& entry) {
    return entry.second.tag.empty() && !record.scope.contains(entry.first);
  });
  return record;
}

BranchRecord begin_run(const Workspace& workspace, const Target& target, const Scope& scope,
                       const std::string& run_id) {
  BranchRecord record;
  std::set<TableName> tables = scope.tables();
  tables.insert_range(scope.pinned);
  commit_with_pins(workspace.warehouse, [&](Transaction& transaction, PinTags& pins) {
    CatalogView catalog = workspace.look_at(target.record, tables);
    State state = catalog.state();
    record = record_to_extend(state, target);
    Anchoring anchoring(workspace, transaction, pins, catalog, record);
    const std::set<TableName> removed = removed_models(workspace.project(), record);
    for (const TableName& table : removed) anchoring.drop_model(table);
    for (const Model* model : scope.models) {
      if (record.scope.insert(model->table).second)
        check_ref_is_free(workspace, anchoring.base(model->table), record.name);
      record.deferred.erase(model->table);
    }
    for (const Model* model : scope.stale_by_depth) record.deferred.insert(model->table);
    for (const auto& [table, fingerprint] : scope.named) record.named[table] = fingerprint;
    for (const auto& [table, order] : scope.orders) {
      if (record.scope.contains(table)) record.orders[table].add(order);
    }
    record.departures = scope.departures;
    if (!target.binding.changeset.empty()) bind(record, target.binding);
    if (!run_id.empty()) record.last_run_id = run_id;
    if (target.rehearsal) record.rehearsal = *target.rehearsal;
    record.variables = workspace.sources.definitions().typed_values();
    anchoring.fill_gaps();
    state.put(record);
    state.note_namespaces(record.scope);
    state.note_namespaces({std::from_range, record.departures.renamed | std::views::values});
    migrate_promote_records(transaction, workspace.warehouse, state);
    state.save(transaction);
    // A ref without a record would be nobody's to remove.
    transaction.commit_first(state.table().name());
    for (const TableName& table : removed) transaction.commit_first(table);
  });
  return record;
}

BranchRecord repin(const Workspace& workspace, const BranchRecord& record,
                   const Rehearsal& rehearsal, const std::string& run_id) {
  BranchRecord moved;
  commit_with_pins(workspace.warehouse, [&](Transaction& transaction, PinTags& pins) {
    CatalogView catalog = workspace.look_at(record);
    State state = catalog.state();
    const BranchRecord& now = state.still_open(record);
    moved = now.last_run_id == run_id ? now : state.still_same(record);
    Anchoring anchoring(workspace, transaction, pins, catalog, moved);
    for (const auto& [table, anchor] : record.anchors) anchoring.move_to_base(table);
    moved.repinned = true;
    moved.rehearsal = rehearsal;
    moved.last_run_id = run_id;
    state.put(moved);
    state.save(transaction);
    transaction.commit_first(state.table().name());
  });
  return moved;
}

}  // namespace reble
