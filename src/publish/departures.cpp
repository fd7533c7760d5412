#include "publish/departures.h"

#include <format>

#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/refs.h"
#include "publish/take_back.h"

namespace reble {
namespace {

constexpr const char* kLeftNamesKey = "reble.state.left-names";
constexpr size_t kMaxLeftNames = 200;

// It stands where a version of the model would, and is equal to none.
ModelVersion version_of_retirement(const std::string& fingerprint) {
  return {"retired-" + fingerprint, "retired-" + fingerprint};
}

void move_table(Catalog& catalog, const std::string& uuid, const TableName& from,
                const TableName& to) {
  const TablePtr source = catalog.load_table(from);
  if (!source || source->metadata.uuid != uuid) return;
  const TablePtr holder = catalog.load_table(to);
  if (!holder) {
    catalog.ensure_namespace(to.space);
    catalog.rename_table(from, to);
    return;
  }
  // Glue makes the new entry and then deletes the old, and may stop between the two.
  if (holder->metadata.uuid == uuid && catalog.drop_table(*source)) return;
  throw Error(
      Exit::Blocked,
      std::format("{} cannot be renamed, since there is a table {}", from.text(), to.text()),
      "drop or rename that table, and repeat the command");
}

std::vector<LeftName> left_names(const StateTable& state) {
  std::vector<LeftName> names;
  const auto name_in = [](const Json& pair) { return TableName{pair.at(0), pair.at(1)}; };
  try {
    for (const Json& left : state.json(kLeftNamesKey)) {
      names.push_back({name_in(left.at("name")), name_in(left.at("renamed_to")), left.at("uuid"),
                       left.at("fingerprint"), left.at("promote"), left.at("at_ms"),
                       left.at("by_revert")});
    }
  } catch (const Json::exception& error) {
    throw state.damaged(error);
  }
  return names;
}

// `left` may have no name.
void pass_name(StateTable& state, const LeftName& left, const TableName& taken) {
  std::vector<LeftName> names = left_names(state);
  std::erase_if(names,
                [&](const LeftName& old) { return old.name == left.name || old.name == taken; });
  if (!left.name.name.empty()) names.push_back(left);
  if (names.size() > kMaxLeftNames) names.erase(names.begin());
  Json stored = Json::array();
  for (const LeftName& kept : names) {
    stored.push_back({{"name", Json::array({kept.name.space, kept.name.name})},
                      {"renamed_to", Json::array({kept.renamed_to.space, kept.renamed_to.name})},
                      {"uuid", kept.uuid},
                      {"fingerprint", kept.fingerprint},
                      {"promote", kept.promote},
                      {"at_ms", kept.at_ms},
                      {"by_revert", kept.by_revert}});
  }
  state.set(kLeftNamesKey, dump_json(stored));
}

}  // namespace

bool is_retired(const TableState& state) {
  return state.snapshot() != nullptr && state.snapshot()->summary.contains(kRetiredFromKey);
}

void refuse_retired(const TableState& state) {
  if (!is_retired(state)) return;
  const Properties& summary = state.snapshot()->summary;
  const std::string promote = property(summary, "reble.promote");
  throw Error(std::format("table {} was retired by the promote {} of change-set {}",
                          state.table->name.text(), promote, property(summary, "reble.changeset")),
              std::format("use another table; or, to bring it back: reble revert {}", promote));
}

bool was_retirement_reverted(const TableMetadata& table, const std::string& fingerprint) {
  return was_reverted(table, version_of_retirement(fingerprint), kMain);
}

JournalEntry retiring_entry(const BranchView& view, const TableName& table) {
  const TableState base = view.base(table);
  const TableMetadata& metadata = base.table->metadata;
  const ModelVersion version = last_promoted(metadata).value_or(Provenance()).version;
  return {.table = table,
          .uuid = metadata.uuid,
          .schema_id = base.schema_id,
          .run_id = view.record().epoch,
          .base_token = base_token(base),
          .replaced_fingerprint = version.fingerprint,
          .replaced_source_hash = version.source_hash,
          .undo = dump_json(to_json(undoing(metadata, kMain, {}), nullptr)),
          .retires = true};
}

int64_t add_retirement(Transaction& transaction, const BranchView& view,
                       const JournalEntry& entry) {
  const BranchRecord& record = view.record();
  const TablePtr table = view.catalog().table(entry.table);
  const TableMetadata& metadata = table->metadata;
  Provenance provenance{.model = entry.table.name,
                        .version = version_of_retirement(entry.replaced_fingerprint),
                        .branch = record.name,
                        .run_id = entry.run_id,
                        .changeset = record.journal.changeset,
                        .spec_id = metadata.default_spec_id,
                        .sort_order_id = metadata.default_sort_order_id,
                        .author = record.journal.author,
                        .commit = record.journal.commit,
                        .promote = promote_id(record)};
  provenance.project = view.catalog().state().table().name().space;
  // As a placeholder, it is no build for a model that comes back to go on from.
  Properties summary = placeholder_summary(provenance);
  summary[kRetiredFromKey] = provenance.project;
  Snapshot head = transaction.add_snapshot(*table, {.parent_id = metadata.head(kMain),
                                                    .parent_files = ParentFiles::Drop,
                                                    .schema_id = metadata.current_schema_id,
                                                    .summary = std::move(summary)});
  transaction.move_branch(*table, kMain, head.id);
  head.summary = provenance.to_summary();
  Change& change = transaction.change(*table);
  change.requirements.emplace_back(AssertCurrentSchema{metadata.current_schema_id});
  change.updates.emplace_back(SetProperties{promoted_properties(
      metadata, head, ModelVersion{entry.replaced_fingerprint, entry.replaced_source_hash})});
  return head.id;
}

TablePtr table_of(CatalogView& catalog, const JournalEntry& entry) {
  const TablePtr moved = entry.renames() ? catalog.table(entry.renamed_to) : nullptr;
  return moved && moved->metadata.uuid == entry.uuid ? moved : catalog.table(entry.table);
}

void rename_tables(Catalog& catalog, const std::vector<JournalEntry>& entries) {
  for (const JournalEntry& entry : entries) {
    if (entry.renames()) move_table(catalog, entry.uuid, entry.table, entry.renamed_to);
  }
}

void rename_tables_back(Catalog& catalog, const std::vector<JournalEntry>& entries) {
  for (const JournalEntry& entry : entries) {
    if (entry.renames()) move_table(catalog, entry.uuid, entry.renamed_to, entry.table);
  }
}

std::optional<LeftName> find_left_name(const State& state, const TableName& name) {
  const std::vector<LeftName> names = left_names(state.table());
  const auto found = std::ranges::find(names, name, &LeftName::name);
  return found == names.end() ? std::nullopt : std::optional(*found);
}

void note_left_names(State& state, const std::vector<JournalEntry>& entries,
                     const std::string& promote, int64_t now_ms) {
  for (const JournalEntry& entry : entries) {
    if (!entry.retires && !entry.renames()) continue;
    pass_name(
        state.table(),
        {entry.table, entry.renamed_to, entry.uuid, entry.replaced_fingerprint, promote, now_ms},
        entry.renamed_to);
  }
}

void note_regained_names(State& state, const std::vector<JournalEntry>& entries,
                         const std::string& promote, int64_t now_ms) {
  for (const JournalEntry& entry : entries) {
    if (!entry.retires && !entry.renames()) continue;
    pass_name(state.table(),
              {entry.renamed_to, entry.table, entry.uuid, entry.replaced_fingerprint, promote,
               now_ms, true},
              entry.table);
  }
}

std::string folder_for_new_table(Catalog& catalog, const State& state, const TableName& table) {
  const auto left = catalog.applies_changes_itself() ? std::nullopt : find_left_name(state, table);
  return left && !left->renamed_to.name.empty()
             ? std::format("{}-{}", catalog.location_for(table), left->promote)
             : "";
}

}  // namespace reble
