#include "maintenance/idle_refs.h"

#include <format>

#include "maintenance/copy/request.h"
#include "publish/probe.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {

std::vector<TableRef> remove_idle_refs(Upkeep& upkeep, const std::string& tag_prefix,
                                       double idle_days) {
  std::vector<TableRef> removed;
  const Warehouse& warehouse = upkeep.warehouse;
  if (!warehouse.catalog.expires_snapshots_itself()) return removed;
  // The tables first: a ref is committed after its record.
  const std::vector<TablePtr>& tables = upkeep.all_tables();
  const State state = State::load(warehouse.catalog, upkeep.space);
  const auto is_idle = [&](const Table& table, const std::string& name, const Ref& ref) {
    if (table.name.name == kStateTable) return name == kProbeTag;
    // The Python tool's pins have no age, and are all that it has.
    if (name == kMain || !ref.max_ref_age_ms) return false;
    if (ref.is_tag)
      return name.starts_with(tag_prefix) && name.ends_with(pin_tag("", "", table.name));
    const Snapshot& head = *table.metadata.snapshot(ref.snapshot_id);
    if (name.starts_with(kCopyBranchPrefix))
      return static_cast<double>(std::max<int64_t>(warehouse.clock() - head.timestamp_ms, 0)) >=
             idle_days * kMillisPerDay;
    return project_behind(head, table.name) == upkeep.space && is_ours(head) &&
           property(head.summary, "reble.branch") == name &&
           !is_claimed({&state, 1}, table.name, name);
  };
  for (const TablePtr& table : tables) {
    for (const auto& [name, ref] : table->metadata.refs) {
      if (!is_idle(*table, name, ref)) continue;
      try {
        if (!upkeep.dry_run)
          commit_with_retry(warehouse, [&](Transaction& transaction) {
            const TablePtr now = warehouse.catalog.load_table(table->name);
            if (now && now->metadata.head(name) == ref.snapshot_id)
              remove_ref(transaction, now, name);
          });
        removed.emplace_back(table->name, name);
      } catch (const Error& error) {
        if (error.code() == Exit::Interrupted) throw;
        upkeep.report.warn(std::format("the ref {} stays on {}, and stops its snapshot expiry ({})",
                                       name, table->name.text(), error.what()));
      }
    }
  }
  return removed;
}

}  // namespace reble
