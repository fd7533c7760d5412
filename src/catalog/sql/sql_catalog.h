#pragma once

#include <set>

#include "catalog/catalog.h"
#include "catalog/pointer_cache.h"
#include "catalog/sql/sql_database.h"

namespace reble {

// The two-table layout that PyIceberg's SqlCatalog and Java's JdbcCatalog share.
class SqlCatalog : public Catalog {
 public:
  struct Options {
    std::string name;
    std::string database;  // A SQLite file's path, or a postgresql:// address.
    std::string warehouse;
    // For a server's answer. By default longer than a wait for a lock, which has a clearer error.
    int64_t timeout_ms = 90'000;
  };

  SqlCatalog(Options options, Storage& storage, Clock clock);

  std::vector<TableName> list_tables() override;
  Listing list_around(const std::string& space) override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  std::vector<TableName> list_views(const std::string& space) override;
  std::shared_ptr<const View> load_view(const TableName& name) override;
  bool has_transactions() override { return true; }
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;

 private:
  // These expect the mutex to be held.
  SqlResult query(const std::string& sql, const Strings& parameters);
  Pointers pointers(std::span<const TableName> only, std::string_view locking_clause = {});
  Pointers view_pointers();
  void refuse_name_of_view(const TableName& name);
  void move_pointer(const TablePtr& from, const Table& to);

  Options options_;
  Storage& storage_;
  Clock clock_;
  std::mutex mutex_;
  std::unique_ptr<SqlDatabase> database_;
  std::optional<bool> has_type_column_;  // Java's layout keeps views in the same table.
  std::set<TableName> views_met_;        // While looking for tables.
  PointerCache cache_;
};

}  // namespace reble
