#pragma once

#include <mutex>

#include "base/clock.h"
#include "catalog/catalog.h"
#include "catalog/metadata_files.h"
#include "catalog/sqlite.h"
#include "storage/storage.h"

namespace reble {

// The two-table layout that PyIceberg's SqlCatalog and Java's JdbcCatalog share, in SQLite.
class SqlCatalog : public Catalog {
 public:
  struct Options {
    std::string name;
    std::string database_path;
    std::string warehouse;
  };

  SqlCatalog(Options options, Storage& storage, Clock clock);

  std::vector<TableName> list_tables() override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  bool has_transactions() override { return true; }
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;

 private:
  // These expect the mutex to be held.
  std::map<TableName, std::string> pointers(const TableName* only);
  std::vector<TablePtr> load_locked(std::span<const TableName> names);
  void move_pointer(const TablePtr& from, const Table& to);

  Options options_;
  Storage& storage_;
  Clock clock_;
  std::mutex mutex_;
  Sqlite database_;
  bool has_type_column_ = false;  // Java's layout keeps views in the same table.
  std::map<TableName, TablePtr> last_loaded_;
};

}  // namespace reble
