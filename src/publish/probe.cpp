#include "publish/probe.h"

#include "publish/trials.h"

namespace reble {
namespace {

constexpr const char* kRefsKey = "reble.state.refs";

void try_a_tag(const Warehouse& warehouse, const TableName& name) {
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    if (!warehouse.catalog.load_table(name)) StateTable(name, nullptr).save(transaction);
  });
  // It is known to keep refs, and one that a kill left behind would stop its upkeep.
  if (warehouse.catalog.expires_snapshots_itself()) return;
  try_a_ref(warehouse, name, kProbeTag, true);
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    const TablePtr table = load_again(warehouse, name);
    StateTable state(name, table);
    if (state.values().contains(kRefsKey)) {
      if (table->metadata.head(kProbeTag))
        transaction.change(*table).updates.emplace_back(RemoveRef{kProbeTag});
      return;
    }
    if (!table->metadata.head(kProbeTag))
      throw Error("it took a tag, and did not keep it").as(kUnsupportedChange);
    state.set(kRefsKey, "true");
    transaction.change(*table).updates.emplace_back(RemoveRef{kProbeTag});
    state.save(transaction);
  });
}

std::string probe_storage(const Warehouse& warehouse, const TableName& name) {
  const TablePtr state = warehouse.catalog.load_table(name);
  const std::string own = state ? state->metadata.location : warehouse.catalog.location_for(name);
  std::string folder = state ? own : own.substr(0, own.rfind('/'));
  try {
    // Credentials that a catalog hands out reach no further than the table's own folder.
    warehouse.storage.remove(
        try_a_file(warehouse.storage, warehouse.catalog.is_versioned() ? own : folder));
  } catch (const Error& error) {
    if (error.code() != Exit::Failure) throw;
    throw Error(Exit::Usage, error.what(), "check warehouse.catalog.warehouse in reble.yml");
  }
  return folder;
}

// A server may list the route, or list none, and still not have it.
void try_a_transaction(const Warehouse& warehouse, const TableName& name) {
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    StateTable::load(warehouse.catalog, name.space).assert_unchanged(transaction);
  });
}

}  // namespace

void require_refs(const Warehouse& warehouse, const std::string& space, const StateTable& known) {
  if (!warehouse.catalog.applies_changes_itself() || known.values().contains(kRefsKey)) return;
  try {
    try_a_tag(warehouse, {space, kStateTable});
  } catch (const Error& error) {
    if (error.type() != kUnsupportedChange) throw;
    throw Error(Exit::Usage, refs_rejected(error),
                "nothing was run; use a catalog that keeps refs. The schema commands, query and "
                "load work without them");
  }
}

Capabilities probe(const Warehouse& warehouse, const std::string& space) {
  const TableName name{space, kStateTable};
  warehouse.catalog.ensure_namespace(space);
  require_refs(warehouse, space, StateTable::load(warehouse.catalog, space));
  if (warehouse.catalog.applies_changes_itself()) try_a_transaction(warehouse, name);
  return {warehouse.catalog.has_transactions(), probe_storage(warehouse, name)};
}

}  // namespace reble
