#include "branching/scratch_catalog.h"

#include <format>

namespace reble {
namespace {

// Private to this user, since it holds the warehouse's rows. A read-only project can diff too.
fs::path make_scratch_folder(const fs::path& preferred) {
  std::error_code ignored;
  for (const fs::path& parent : {preferred, fs::temp_directory_path(ignored)}) {
    fs::create_directories(parent, ignored);
    std::string folder = fs::absolute(parent / "reble-XXXXXX");
    if (!parent.empty() && mkdtemp(folder.data()) != nullptr) return folder;
  }
  throw Error(std::format("cannot make a folder in {}", preferred.string()),
              "set engines.duckdb.temp_directory in reble.yml");
}

Error not_for_scratch() { return Error("a scratch catalog only loads tables and commits to them"); }

}  // namespace

ScratchCatalog::ScratchCatalog(CatalogView& seen, const EngineOptions& options)
    : seen_(seen), folder_(make_scratch_folder(options.temp_directory)) {}

ScratchCatalog::~ScratchCatalog() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

TablePtr ScratchCatalog::find(const TableName& name) {
  const auto own = opened_.find(name);
  return own != opened_.end() ? own->second : seen_.table(name);
}

void ScratchCatalog::open(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  const TablePtr table = find(name);
  if (!table) return;
  Table own = *table;
  own.metadata.properties["write.data.path"] = own.metadata.properties["write.metadata.path"] =
      location_for(name);
  opened_[name] = std::make_shared<const Table>(std::move(own));
}

std::vector<TablePtr> ScratchCatalog::load_tables(std::span<const TableName> names) {
  const std::scoped_lock lock(mutex_);
  std::vector<TablePtr> tables;
  for (const TableName& name : names) tables.push_back(find(name));
  return tables;
}

CommitResult ScratchCatalog::commit(const Changes& changes) {
  const std::scoped_lock lock(mutex_);
  std::map<TableName, TablePtr> changed;
  for (const auto& [name, change] : changes) {
    const TablePtr table = find(name);
    if (const auto conflict = find_conflict(table ? &table->metadata : nullptr, change))
      return {CommitResult::Outcome::Conflict, *conflict};
    if (change.updates.empty()) continue;
    if (table && !opened_.contains(name))
      throw Error(std::format("table {} was not opened for scratch commits", name.text()));
    Table next = table ? *table : Table{.name = name};
    next.metadata = apply_updates(next.metadata, change.updates, next.metadata.last_updated_ms);
    changed[name] = std::make_shared<const Table>(std::move(next));
  }
  for (const auto& [name, table] : changed) opened_[name] = table;
  return {};
}

std::string ScratchCatalog::location_for(const TableName& /*name*/) {
  return "file://" + (folder_ / random_hex(12)).string();
}

std::vector<TableName> ScratchCatalog::list_tables() { throw not_for_scratch(); }

bool ScratchCatalog::drop_table(const Table& /*table*/) { throw not_for_scratch(); }

void ScratchCatalog::rename_table(const TableName& /*from*/, const TableName& /*to*/) {
  throw not_for_scratch();
}

void ScratchCatalog::register_table(const TableName& /*name*/,
                                    const std::string& /*metadata_location*/) {
  throw not_for_scratch();
}

}  // namespace reble
