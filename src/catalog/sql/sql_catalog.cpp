#include "catalog/sql/sql_catalog.h"

#include <array>
#include <format>
#include <ranges>

#include "base/error.h"
#include "base/threads.h"
#include "catalog/metadata_files.h"
#include "catalog/view.h"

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

// Above this, one query for the whole catalog is cheaper than one that names each table.
constexpr size_t kMaxNamedTables = 200;

constexpr std::string_view kOneTable =
    "catalog_name = $1 AND table_namespace = $2 AND table_name = $3";

}  // namespace

SqlCatalog::SqlCatalog(Options options, Storage& storage, Clock clock)
    : options_(std::move(options)),
      storage_(storage),
      clock_(std::move(clock)),
      database_(options_.database.starts_with("postgres") && options_.database.contains("://")
                    ? open_postgres(options_.database, options_.timeout_ms)
                    : open_sqlite(options_.database)),
      cache_(storage) {}

SqlResult SqlCatalog::query(const std::string& sql, const Strings& parameters) {
  cache_.forget_listings();
  try {
    return database_->query(sql, parameters);
  } catch (const SqlFailure& failure) {
    if (failure.cause() != SqlFailure::Cause::NoSuchTable) throw;
  }
  for (const char* creation : {kCreateTables, kCreateNamespaces}) {
    try {
      database_->query(creation, {});
    } catch (const SqlFailure& failure) {
      if (failure.cause() != SqlFailure::Cause::Contention) throw;
    }
  }
  return database_->query(sql, parameters);
}

Pointers SqlCatalog::pointers(std::span<const TableName> only, std::string_view locking_clause) {
  Strings parameters{options_.name};
  Strings pairs;
  for (const TableName& name : only) {
    pairs.push_back(std::format("(${}, ${})", parameters.size() + 1, parameters.size() + 2));
    parameters.insert(parameters.end(), {name.space, name.name});
  }
  // Rows are locked in one order by everyone, so that two commits cannot wait for each other.
  const SqlResult result = query(
      std::format("SELECT * FROM iceberg_tables WHERE catalog_name = $1 {} ORDER BY "
                  "table_namespace, table_name {}",
                  only.empty() ? ""
                               : std::format("AND (table_namespace, table_name) IN (VALUES {})",
                                             join(pairs)),
                  locking_clause),
      parameters);
  const auto column = [&](std::string_view name) {
    return std::ranges::find(result.columns, name, lower) - result.columns.begin();
  };
  const std::array at{column("table_namespace"), column("table_name"), column("metadata_location"),
                      column("iceberg_type")};
  const bool typed = at[3] < std::ssize(result.columns);
  has_type_column_ = typed;
  Pointers found;
  for (const Strings& row : result.rows) {
    if (!typed || row[at[3]].empty() || row[at[3]] == "TABLE")
      found[{row.at(at[0]), row.at(at[1])}] = row.at(at[2]);
    if (typed && row[at[3]] == "VIEW") views_met_.insert({row.at(at[0]), row.at(at[1])});
  }
  return found;
}

std::vector<TableName> SqlCatalog::list_tables() {
  const std::scoped_lock lock(mutex_);
  return pointers({}) | std::views::keys | std::ranges::to<std::vector>();
}

Listing SqlCatalog::list_around(const std::string& /*space*/) {
  const std::scoped_lock lock(mutex_);
  const Pointers all = pointers({});
  cache_.keep_listing("", all);
  return {all | std::views::keys | std::ranges::to<std::vector>(), true};
}

std::vector<TablePtr> SqlCatalog::load_tables(std::span<const TableName> names) {
  if (names.empty()) return {};
  std::unique_lock lock(mutex_);
  // One query for many tables sees them all at one moment, never half of a promote.
  std::optional<Pointers> found = names.size() > 1 ? cache_.take_listing("") : std::nullopt;
  if (!found) found = pointers(names.size() > kMaxNamedTables ? names.first(0) : names);
  lock.unlock();
  return cache_.tables(names, *found);
}

Pointers SqlCatalog::view_pointers() {
  if (!has_type_column_) pointers({});
  if (has_type_column_ != true) return {};
  const SqlResult result = query(
      "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables "
      "WHERE catalog_name = $1 AND iceberg_type = 'VIEW'",
      {options_.name});
  Pointers found;
  for (const Strings& row : result.rows) found[{row.at(0), row.at(1)}] = row.at(2);
  return found;
}

std::vector<TableName> SqlCatalog::list_views(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  auto names = view_pointers() | std::views::keys | std::ranges::to<std::vector>();
  std::erase_if(names, [&](const TableName& name) { return !same_name(name.space, space); });
  return names;
}

ViewPtr SqlCatalog::load_view(const TableName& name) {
  std::unique_lock lock(mutex_);
  const Pointers views = view_pointers();
  lock.unlock();
  return views.contains(name) ? read_view(storage_, name, views.at(name)) : nullptr;
}

void SqlCatalog::refuse_name_of_view(const TableName& name) {
  if (views_met_.contains(name) && view_pointers().contains(name)) throw name_taken_by_view(name);
}

void SqlCatalog::move_pointer(const TablePtr& from, const Table& to) {
  const auto& [space, name] = to.name;
  if (from) {
    query(
        "UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2 "
        "WHERE catalog_name = $3 AND table_namespace = $4 AND table_name = $5",
        {to.metadata_location, from->metadata_location, options_.name, space, name});
    return;
  }
  refuse_name_of_view(to.name);
  const bool typed = has_type_column_.value_or(false);
  query(std::format("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                    "metadata_location{}) VALUES ($1, $2, $3, $4{})",
                    typed ? ", iceberg_type" : "", typed ? ", 'TABLE'" : ""),
        {options_.name, space, name, to.metadata_location});
}

CommitResult SqlCatalog::commit(const Changes& changes) {
  const std::scoped_lock lock(mutex_);
  const auto names = changes | std::views::keys | std::ranges::to<std::vector>();
  if (!has_type_column_)
    pointers(names);  // Makes the catalog's tables, which a transaction could not.
  std::vector<NextMetadata> next(names.size());
  const auto abandon = [&] {
    database_->roll_back();
    for (const NextMetadata& written : next) {
      if (written.table) storage_.remove(written.table->metadata_location);
    }
  };
  try {
    // With the locks held from the load on, a busy table cannot starve a commit.
    database_->begin();
    const auto bases = cache_.tables(names, pointers(names, database_->locking_clause()));
    for (const auto& [name, base] : std::views::zip(names, bases)) {
      if (const auto conflict = find_conflict(base ? &base->metadata : nullptr, changes.at(name))) {
        abandon();
        return {CommitResult::Outcome::Conflict, std::format("{}: {}", name.text(), *conflict)};
      }
    }
    const int64_t now = clock_();
    parallel_for(
        names.size(),
        [&](size_t i) {
          const auto& updates = changes.at(names[i]).updates;
          if (!updates.empty())
            next[i] = write_next_metadata(storage_, names[i], bases[i], updates, now);
        },
        storage_.parallel_reads(options_.warehouse));
    for (const auto& [base, written] : std::views::zip(bases, next)) {
      if (written.table) move_pointer(base, *written.table);
    }
  } catch (const SqlFailure& failure) {
    abandon();
    if (failure.cause() != SqlFailure::Cause::Contention) throw;
    return {CommitResult::Outcome::Conflict, failure.what()};
  } catch (...) {
    abandon();
    throw;
  }
  try {
    database_->query("COMMIT", {});
  } catch (const Error& error) {
    database_->roll_back();
    return {CommitResult::Outcome::Unknown, error.what()};
  }
  for (const auto& [table, obsolete] : next) {
    if (table) cache_.keep(table);
    for (const std::string& location : obsolete) storage_.remove(location);
  }
  return {};
}

bool SqlCatalog::drop_table(const Table& table) {
  const std::scoped_lock lock(mutex_);
  return query(std::format("DELETE FROM iceberg_tables WHERE {} AND metadata_location = $4",
                           kOneTable),
               {options_.name, table.name.space, table.name.name, table.metadata_location})
             .changed_rows == 1;
}

void SqlCatalog::rename_table(const TableName& from, const TableName& to) {
  const std::scoped_lock lock(mutex_);
  refuse_name_of_view(to);
  query(
      "UPDATE iceberg_tables SET table_namespace = $1, table_name = $2 WHERE catalog_name = $3 AND "
      "table_namespace = $4 AND table_name = $5",
      {to.space, to.name, options_.name, from.space, from.name});
}

void SqlCatalog::register_table(const TableName& name, const std::string& metadata_location) {
  const std::scoped_lock lock(mutex_);
  if (!has_type_column_) pointers({&name, 1});
  move_pointer(nullptr, {name, metadata_location});
}

void SqlCatalog::ensure_namespace(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  const Strings key{options_.name, space};
  if (!query(
           "SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2",
           key)
           .rows.empty())
    return;
  query(
      "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "
      "property_value) "
      "VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING",
      key);
}

std::string SqlCatalog::location_for(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  refuse_name_of_view(name);
  const auto own = query(
                       "SELECT property_value FROM iceberg_namespace_properties "
                       "WHERE catalog_name = $1 AND namespace = $2 AND property_key = 'location'",
                       {options_.name, name.space})
                       .rows;
  return table_folder(name, own.empty() ? "" : own[0][0], options_.warehouse, "");
}

}  // namespace reble
