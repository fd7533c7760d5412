#include "publish/branch_view.h"

#include <ranges>

#include "publish/refs.h"

namespace reble {

CatalogView::CatalogView(Catalog& catalog, const std::string& space, std::vector<TableName> names)
    : catalog_(catalog), state_(load(space, std::move(names))) {}

State CatalogView::load(const std::string& space, std::vector<TableName> names) {
  names.push_back({space, kStateTable});
  const auto tables = catalog_.load_tables(names);
  for (const auto& [name, table] : std::views::zip(names, tables)) tables_[name] = table;
  return {names.back(), tables.back()};
}

TablePtr CatalogView::table(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(name);
  return found != tables_.end() ? found->second : tables_[name] = catalog_.load_table(name);
}

TablePtr CatalogView::reload(const TableName& name) {
  const TablePtr table = catalog_.load_table(name);
  const std::scoped_lock lock(mutex_);
  return tables_[name] = table;
}

std::shared_ptr<const State> CatalogView::latest_state() {
  const TableName& name = state_.table().name();
  const TablePtr table = catalog_.load_table(name);
  const std::scoped_lock lock(mutex_);
  const TablePtr known = latest_ ? latest_->table().stored() : nullptr;
  // Every change adds a snapshot.
  if (!known || !table || known->metadata.head(kMain) != table->metadata.head(kMain))
    latest_ = std::make_shared<State>(name, table);
  return latest_;
}

TableState BranchView::base(const TableName& name) const {
  if (const BranchRecord* parent = catalog_.state().find(record_.base_ref))
    return BranchView(catalog_, *parent).stored(name);
  return TableState::at_ref(catalog_.table(name), record_.base_ref);
}

TableState BranchView::anchored(const TableName& name) const {
  const auto anchor = record_.anchors.find(name);
  if (anchor == record_.anchors.end()) return base(name);
  return anchored_state(anchor->second, catalog_.table(name)).value_or(base(name));
}

bool BranchView::anchor_is_lost(const TableName& name) const {
  const auto anchor = record_.anchors.find(name);
  return anchor != record_.anchors.end() && !anchored_state(anchor->second, catalog_.table(name));
}

std::string BranchView::anchor_token(const TableName& name) const {
  const auto anchor = record_.anchors.find(name);
  return anchor == record_.anchors.end() ? base_token(base(name)) : anchor->second.token;
}

TableState BranchView::parent_of_build(const TableName& name) const {
  return base_token(base(name)) == anchor_token(name) ? base(name) : anchored(name);
}

bool BranchView::has_built(const TableName& name) const {
  if (!record_.scope.contains(name)) return false;
  const TablePtr table = catalog_.table(name);
  const SnapshotId head = table ? table->metadata.head(record_.name) : std::nullopt;
  return head && head != anchored(name).snapshot_id;
}

TableState BranchView::read(const TableName& name) const {
  return record_.rehearsal.applied_to(name, stored(name));
}

TableState BranchView::stored(const TableName& name) const {
  return has_built(name) ? TableState::at_ref(catalog_.table(name), record_.name) : anchored(name);
}

}  // namespace reble
