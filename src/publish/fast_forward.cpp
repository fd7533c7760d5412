#include "publish/fast_forward.h"

#include <format>

#include "iceberg/name_mapping.h"
#include "iceberg/name_rules.h"
#include "publish/provenance.h"
#include "publish/restate.h"
#include "publish/table_plan.h"

namespace reble {
namespace {

// When the base was compacted, or the build came by way of another branch, its parent is not the
// base's head. The same rows are then committed on top of that head, so that no commit is lost.
Snapshot on_top_of(Transaction& transaction, Storage& storage, const TableState& built,
                   SnapshotId head) {
  if (built.snapshot()->parent_id == head) return *built.snapshot();
  return restate(transaction, storage, built, head, own_summary(built));
}

}  // namespace

Provenance check_publishable(const TableState& built, const std::string& base_ref) {
  const Table& table = *built.table;
  const TableMetadata& metadata = table.metadata;
  if (const auto ref = metadata.refs.find(base_ref);
      ref != metadata.refs.end() && ref->second.is_tag) {
    throw Error(Exit::Blocked, std::format("{} is a tag of {}, and a tag cannot be promoted to",
                                           base_ref, table.name.text()));
  }
  const auto provenance = provenance_of(built);
  if (!provenance)
    throw Error(Exit::Blocked,
                std::format("another tool wrote the branch's rows of {}", table.name.text()),
                "reble run");

  // Another branch may have added a spec since the build.
  check_partition_names(metadata.specs, built.schema());
  return *provenance;
}

int64_t fast_forward(Transaction& transaction, Storage& storage, const TableState& built,
                     const std::string& base_ref, const std::optional<ModelVersion>& replaced) {
  const Table& table = *built.table;
  const TableMetadata& metadata = table.metadata;
  const Provenance provenance = check_publishable(built, base_ref);
  const Snapshot head =
      on_top_of(transaction, storage, built, TableState::at_ref(built.table, base_ref).snapshot_id);
  transaction.move_branch(table, base_ref, head.id);
  Change& change = transaction.change(table);
  change.updates.emplace_back(
      SetProperties{promoted_properties(metadata, head, replaced, base_ref)});
  if (base_ref != kMain) return head.id;

  change.requirements.insert(
      change.requirements.end(),
      {AssertCurrentSchema{metadata.current_schema_id}, AssertDefaultSpec{metadata.default_spec_id},
       AssertDefaultSortOrder{metadata.default_sort_order_id}});
  change.updates.insert(change.updates.end(),
                        {SetCurrentSchema{built.schema_id}, SetDefaultSpec{provenance.spec_id},
                         SetDefaultSortOrder{provenance.sort_order_id}});
  if (auto comment = comment_update(metadata, provenance.descriptions,
                                    last_promoted(metadata).value_or(Provenance()).descriptions))
    change.updates.push_back(std::move(*comment));
  change.updates.append_range(
      name_mapping_updates(metadata.properties, metadata.current_schema(), built.schema()));
  return head.id;
}

}  // namespace reble
