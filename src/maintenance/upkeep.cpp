#include "maintenance/upkeep.h"

#include <format>

#include "catalog/readable_tables.h"
#include "publish/promote_log.h"

namespace reble {

TablePtr Upkeep::load(const TableName& name) const {
  if (TablePtr table = warehouse.catalog.load_table(name)) return table;
  throw Error(std::format("there is no table {}", name.text()), "check its name and the namespace")
      .as("NoSuchTableError");
}

std::vector<State> Upkeep::states_around(const TableName& name) const {
  std::vector<State> states;
  for (const std::string& each : std::set{space, name.space})
    states.push_back(State::load(warehouse.catalog, each));
  return states;
}

const std::vector<TablePtr>& Upkeep::all_tables() {
  if (!all_tables_)
    all_tables_ =
        load_readable_tables(warehouse.catalog, warehouse.catalog.list_tables(), space, report);
  return *all_tables_;
}

const Journal& Upkeep::journal_of(const LoggedPromote& promote) {
  if (!journals_.contains(promote.file))
    journals_[promote.file] = read_promote(warehouse.storage, promote);
  return journals_.at(promote.file);
}

bool is_claimed(std::span<const State> states, const TableName& table, const std::string& ref) {
  return std::ranges::any_of(states, [&](const State& state) {
    return std::ranges::any_of(
        state.branches() | std::views::values,
        [&](const BranchRecord& record) { return record.claims(table, ref); });
  });
}

void require_gc_enabled(const TableMetadata& table) {
  // As in Java, anything but true is false.
  if (!same_name(trim(property(table.properties, "gc.enabled", "true")), "true"))
    throw Skipped("gc.enabled is false");
}

}  // namespace reble
