#pragma once

#include <set>

#include "catalog/catalog.h"
#include "catalog/hive/metastore.h"
#include "catalog/hive/metastore_lock.h"
#include "catalog/pointer_cache.h"

namespace reble {

// A Hive metastore, which keeps the pointer in a table's parameters. Names match in any case.
class HiveCatalog : public Catalog {
 public:
  HiveCatalog(Properties properties, const Environment& environment, Storage& storage, Clock clock);

  std::vector<TableName> list_tables() override;
  Listing list_around(const std::string& space) override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  bool has_transactions() override { return false; }
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  void check_rename(const TableName& name) override;
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;

 private:
  // A table as it is, and as it stays for as long as the lock is held.
  struct Held {
    std::unique_ptr<MetastoreLock> lock;  // Null for a table whose writers take none.
    Thrift entry;
    TablePtr table;

    [[nodiscard]] bool has_lost_lock() const { return lock && !lock->is_held(); }
  };

  [[nodiscard]] bool takes_locks(const Properties& table_properties) const;
  Held read(const TableName& name);
  Held hold(const TableName& name, const Change& change = {});
  bool checks_pointers(const Held& held);
  MetastoreAnswer replace(const Held& held, const Thrift& entry);
  bool needs_hive2_types(const Table& table);
  MetastoreAnswer point_at(const Table& next, const Held& held);
  bool has_pointed_at(const Table& next);
  bool lands_soon(const std::function<bool()>& has_landed);
  void warn_of_lost_lock(const Held& held, std::string_view during);
  void guard_against_late_write(const Held& held, const MetastoreAnswer& answer);
  CommitResult try_commit(const TableName& name, const Change& change, bool& raced);
  void outwait_rivals(const TableName& name);

  Properties properties_;
  Storage& storage_;
  Clock clock_;
  LockTiming timing_;
  MetastoreClient client_;
  Metastore metastore_;
  PointerCache cache_;
  std::atomic<bool> fails_pointer_checks_ = false;
  std::atomic<bool> has_checked_pointer_ = false;
  std::mutex mutex_;
  std::map<TableName, Error> left_locked_;
  // Written without the lock that we thought we had, so that a rival may yet write over it.
  std::set<TableName> unsettled_;
};

}  // namespace reble
