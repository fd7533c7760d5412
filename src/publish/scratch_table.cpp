#include "publish/scratch_table.h"

#include <format>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "publish/trials.h"

namespace reble {

ScratchTable::ScratchTable(const Warehouse& warehouse, const std::string& space)
    : warehouse_(warehouse), token_(random_hex(12)), name_{space, "reble_doctor_" + token_} {}

TablePtr ScratchTable::load() {
  TablePtr table = load_again(warehouse_, name_);
  location_ = table->metadata.location;
  if (!table->metadata_location.empty()) files_.insert(table->metadata_location);
  return table;
}

void ScratchTable::create() {
  warehouse_.catalog.ensure_namespace(name_.space);
  // A server tells a table's place only by starting it.
  if (!warehouse_.catalog.applies_changes_itself())
    location_ = warehouse_.catalog.location_for(name_);
  names_.push_back(name_);
  const Field column{.id = 1, .name = "n", .type = {.kind = Kind::Long}};
  commit_with_retry(warehouse_, [&](Transaction& transaction) {
    if (!warehouse_.catalog.load_table(name_))
      transaction.create(name_, {.schema = {.fields = {column}}});
  });
  load();
}

void ScratchTable::add_snapshot(std::span<const DataFile> files) {
  commit_with_retry(warehouse_, [&](Transaction& transaction) {
    const TablePtr table = load();
    const Snapshot snapshot =
        transaction.add_snapshot(*table, {.parent_id = table->metadata.head(kMain),
                                          .files = files,
                                          .schema_id = table->metadata.current_schema_id});
    files_.insert(snapshot.manifest_list);
    for (const ManifestFile& manifest : read_manifest_list(warehouse_.storage, snapshot))
      files_.insert(manifest.path);
    transaction.move_branch(*table, kMain, snapshot.id);
  });
  load();
}

void ScratchTable::commit() { add_snapshot({}); }

void ScratchTable::try_refs() {
  for (const bool is_tag : {false, true}) {
    const std::string kind = is_tag ? "tag" : "branch";
    const std::string ref = std::format("reble_doctor_{}_{}", kind, token_);
    try_a_ref(warehouse_, name_, ref, is_tag);
    if (!load()->metadata.head(ref))
      throw Error(std::format("it took a {}, and did not keep it", kind)).as(kUnsupportedChange);
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      transaction.change(*load()).updates.emplace_back(RemoveRef{ref});
    });
  }
}

// A server may list the route, or list none, and still not have it.
bool ScratchTable::try_transaction() {
  if (warehouse_.catalog.applies_changes_itself()) {
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      const TablePtr table = load();
      transaction.change(*table).requirements.emplace_back(
          AssertRef{kMain, table->metadata.head(kMain)});
    });
  }
  return warehouse_.catalog.has_transactions();
}

void ScratchTable::rename() {
  load();
  warehouse_.catalog.check_rename(name_);
  names_.push_back({name_.space, name_.name + "_renamed"});
  warehouse_.catalog.rename_table(name_, names_.back());
  name_ = names_.back();
}

void ScratchTable::write_row(Engine& engine) {
  const TablePtr table = load();
  const Schema& schema = table->metadata.current_schema();
  DuckDbSession session(engine, warehouse_.storage);
  const std::vector<DataFile> files = write_data_files(
      session, {"(SELECT CAST(42 AS BIGINT)) AS q(c0)", schema.fields}, {table->metadata, schema});
  for (const DataFile& file : files) files_.insert(file.path);
  add_snapshot(files);
}

void ScratchTable::read_row(Engine& engine) {
  DuckDbSession session(engine, warehouse_.storage);
  session.bind_table({"scratch"}, TableState::at_ref(load(), kMain), {});
  const std::vector<Json> rows = session.rows("SELECT n FROM scratch");
  if (rows.size() != 1 || rows[0][0] != 42)
    throw Error("the table does not give back the row that was committed to it",
                "check that nothing caches the answers of the catalog or the store");
}

bool ScratchTable::drop() {
  bool was_there = false;
  for (const TableName& name : names_) {
    const TablePtr table = warehouse_.catalog.load_table(name);
    if (!table) continue;
    was_there = true;
    name_ = name;
    if (!warehouse_.catalog.drop_table(*load()))
      throw Error("another writer changed the table meanwhile");
  }
  return was_there;
}

Strings ScratchTable::remove_files() {
  // The one keeps them for its own history, and the other has deleted them with the table.
  if (warehouse_.catalog.is_versioned() || warehouse_.catalog.expires_snapshots_itself()) return {};
  Strings left;
  for (const std::string& file : files_) {
    if (!warehouse_.storage.remove(file)) left.push_back(file);
  }
  // Only its name proves that no other table shares the folder.
  if (left.empty() && location_.contains(token_)) warehouse_.storage.remove_folder(location_);
  return left;
}

}  // namespace reble
