#include "catalog/sql_catalog.h"

#include <format>
#include <ranges>

#include "base/error.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr const char* kCreateTables = R"(
  CREATE TABLE IF NOT EXISTS iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL,
    table_namespace VARCHAR(255) NOT NULL,
    table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000),
    previous_metadata_location VARCHAR(1000),
    PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr const char* kCreateNamespaces = R"(
  CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
    catalog_name VARCHAR(255) NOT NULL,
    namespace VARCHAR(255) NOT NULL,
    property_key VARCHAR(255) NOT NULL,
    property_value VARCHAR(1000) NOT NULL,
    PRIMARY KEY (catalog_name, namespace, property_key)))";

constexpr std::string_view kOneTable =
    "catalog_name = ? AND table_namespace = ? AND table_name = ?";

}  // namespace

SqlCatalog::SqlCatalog(Options options, Storage& storage, Clock clock)
    : options_(std::move(options)),
      storage_(storage),
      clock_(std::move(clock)),
      database_(options_.database_path) {
  database_.query(kCreateTables);
  database_.query(kCreateNamespaces);
  has_type_column_ =
      !database_
           .query("SELECT 1 FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type'")
           .empty();
}

std::map<TableName, std::string> SqlCatalog::pointers(const TableName* only) {
  Strings parameters{options_.name};
  if (only != nullptr) parameters.insert(parameters.end(), {only->space, only->name});
  const std::string sql = std::format(
      "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables WHERE {} {}",
      only != nullptr ? kOneTable : "catalog_name = ?",
      has_type_column_ ? "AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : "");
  std::map<TableName, std::string> locations;
  for (const Strings& row : database_.query(sql, parameters)) locations[{row[0], row[1]}] = row[2];
  return locations;
}

std::vector<TableName> SqlCatalog::list_tables() {
  const std::scoped_lock lock(mutex_);
  return pointers(nullptr) | std::views::keys | std::ranges::to<std::vector>();
}

std::vector<TablePtr> SqlCatalog::load_tables(std::span<const TableName> names) {
  const std::scoped_lock lock(mutex_);
  return load_locked(names);
}

std::vector<TablePtr> SqlCatalog::load_locked(std::span<const TableName> names) {
  // One query for many tables sees them all at one moment, never half of a promote.
  const auto locations = pointers(names.size() == 1 ? names.data() : nullptr);
  std::vector<TablePtr> tables(names.size());
  std::vector<size_t> moved;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto location = locations.find(names[i]);
    if (location == locations.end()) continue;
    tables[i] = last_loaded_[names[i]];
    if (!tables[i] || tables[i]->metadata_location != location->second) moved.push_back(i);
  }
  parallel_for(moved.size(), [&](size_t at) {
    const TableName& name = names[moved[at]];
    tables[moved[at]] = read_table(storage_, name, locations.at(name));
  });
  for (const size_t i : moved) last_loaded_[names[i]] = tables[i];
  return tables;
}

void SqlCatalog::move_pointer(const TablePtr& from, const Table& to) {
  const auto& [space, name] = to.name;
  if (from) {
    database_.query(std::format("UPDATE iceberg_tables SET metadata_location = ?, "
                                "previous_metadata_location = ? WHERE {}",
                                kOneTable),
                    {to.metadata_location, from->metadata_location, options_.name, space, name});
    return;
  }
  database_.query(
      std::format("INSERT INTO iceberg_tables (catalog_name, table_namespace, "
                  "table_name, metadata_location{}) VALUES (?, ?, ?, ?{})",
                  has_type_column_ ? ", iceberg_type" : "", has_type_column_ ? ", 'TABLE'" : ""),
      {options_.name, space, name, to.metadata_location});
}

CommitResult SqlCatalog::commit(const Changes& changes) {
  const std::scoped_lock lock(mutex_);
  const auto names = changes | std::views::keys | std::ranges::to<std::vector>();
  std::vector<NextMetadata> next(names.size());
  try {
    // With the write lock held from the load on, a busy table cannot starve a commit.
    database_.query("BEGIN IMMEDIATE");
    std::vector<TablePtr> bases;
    for (const auto& [name, change] : changes) {
      const TablePtr& base = bases.emplace_back(load_locked({&name, 1}).front());
      if (const auto conflict = find_conflict(base ? &base->metadata : nullptr, change)) {
        database_.roll_back();
        return {CommitResult::Outcome::Conflict, std::format("{}: {}", name.text(), *conflict)};
      }
    }
    const int64_t now = clock_();
    parallel_for(names.size(), [&](size_t i) {
      const auto& updates = changes.at(names[i]).updates;
      if (!updates.empty())
        next[i] = write_next_metadata(storage_, names[i], bases[i], updates, now);
    });
    for (const auto& [base, written] : std::views::zip(bases, next)) {
      if (written.table) move_pointer(base, *written.table);
    }
  } catch (...) {
    database_.roll_back();
    for (const NextMetadata& written : next) {
      if (written.table) storage_.remove(written.table->metadata_location);
    }
    throw;
  }
  try {
    database_.query("COMMIT");
  } catch (const Error& error) {
    database_.roll_back();
    return {CommitResult::Outcome::Unknown, error.what()};
  }
  for (const auto& [table, obsolete] : next) {
    if (table) last_loaded_[table->name] = table;
    for (const std::string& location : obsolete) storage_.remove(location);
  }
  return {};
}

bool SqlCatalog::drop_table(const Table& table) {
  const std::scoped_lock lock(mutex_);
  database_.query(
      std::format("DELETE FROM iceberg_tables WHERE {} AND metadata_location = ?", kOneTable),
      {options_.name, table.name.space, table.name.name, table.metadata_location});
  return database_.changed_rows() == 1;
}

void SqlCatalog::rename_table(const TableName& from, const TableName& to) {
  const std::scoped_lock lock(mutex_);
  database_.query(
      std::format("UPDATE iceberg_tables SET table_namespace = ?, table_name = ? WHERE {}",
                  kOneTable),
      {to.space, to.name, options_.name, from.space, from.name});
}

void SqlCatalog::register_table(const TableName& name, const std::string& metadata_location) {
  const std::scoped_lock lock(mutex_);
  move_pointer(nullptr, {name, metadata_location});
}

void SqlCatalog::ensure_namespace(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  const Strings key{options_.name, space};
  if (database_
          .query("SELECT 1 FROM iceberg_namespace_properties "
                 "WHERE catalog_name = ? AND namespace = ?",
                 key)
          .empty()) {
    database_.query(
        "INSERT OR IGNORE INTO iceberg_namespace_properties (catalog_name, namespace, "
        "property_key, property_value) VALUES (?, ?, 'exists', 'true')",
        key);
  }
}

std::string SqlCatalog::location_for(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  const auto own = database_.query(
      "SELECT property_value FROM iceberg_namespace_properties "
      "WHERE catalog_name = ? AND namespace = ? AND property_key = 'location'",
      {options_.name, name.space});
  if (own.empty() && options_.warehouse.empty()) {
    throw Error(Exit::Usage, std::format("there is no place for the new table {}", name.text()),
                "set warehouse.catalog.warehouse in reble.yml");
  }
  std::string folder = own.empty() ? options_.warehouse : own[0][0];
  while (folder.ends_with('/')) folder.pop_back();
  // Other readers take '#', '?' and '%' in a location for parts of a URL.
  if (own.empty()) folder += "/" + underscored(name.space, "-.");
  return folder + "/" + underscored(name.name, "-");
}

}  // namespace reble
