#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/report.h"
#include "iceberg/change.h"
#include "iceberg/table.h"

namespace reble {

// A change with no updates only asserts its requirements.
using Changes = std::map<TableName, Change>;

struct CommitResult {
  enum class Outcome : uint8_t {
    Committed,
    Conflict,  // Nothing was changed, so the files written for it may be deleted.
    Unknown,   // It may have landed, so they may not.
  };

  Outcome outcome = Outcome::Committed;
  std::string reason;
};

// The type of the Error for a change that a server refuses whatever the table's state.
inline constexpr const char* kUnsupportedChange = "UnsupportedChange";

// The type of the Error for a request that our credentials have no right to make.
inline constexpr const char* kForbidden = "ForbiddenError";

// The location of a table that is only shown, and of which no server may hear.
inline constexpr const char* kPreviewLocation = "preview";

struct TableDefinition {
  Schema schema;
  PartitionSpec spec;
  SortOrder order;
  Properties properties;
  int format_version = 2;  // Raised where the columns need it.
  std::string location;    // Empty: where the catalog puts it.
};

struct TablePlace {
  std::string uuid;
  std::string location;
  Properties properties;  // The definition's, with what a server adds or overrides.
};

struct View;

struct Listing {
  std::vector<TableName> tables;
  bool is_whole_catalog = false;
};

// A new table's folder: in its namespace's own, else in one under the warehouse's.
std::string table_folder(const TableName& name, const std::string& namespace_folder,
                         const std::string& warehouse, std::string_view namespace_suffix);

// Losing the race for a table's pointer is no conflict while the requirements still hold. So
// `attempt` is repeated, a few times, for as long as it says that it lost one.
CommitResult commit_despite_races(const std::function<CommitResult(bool& raced)>& attempt);

// Thread-safe. A catalog that cannot be reached throws Error with Exit::Usage.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // A namespace that we may not list is passed over with a warning.
  virtual std::vector<TableName> list_tables() = 0;
  // At least the tables of that namespace, however its name is cased.
  virtual Listing list_around(const std::string& /*space*/) { return {list_tables(), true}; }
  // The tables as they are now, in the order asked for; null for one that does not exist.
  virtual std::vector<TablePtr> load_tables(std::span<const TableName> names) = 0;
  // The views of that namespace, where the catalog has any.
  virtual std::vector<TableName> list_views(const std::string& /*space*/) { return {}; }
  // Null for one that does not exist.
  virtual std::shared_ptr<const View> load_view(const TableName& /*name*/) { return nullptr; }
  // Whether one commit may hold several tables.
  virtual bool has_transactions() = 0;
  // Whether a server checks and applies changes, as opposed to storing a pointer to our file.
  virtual bool applies_changes_itself() { return false; }
  // Whether it has branches and a history of its own, which may need any file that a table had.
  virtual bool is_versioned() { return false; }
  // Whether it does so as S3 Tables does: only in a table that has no ref but main.
  virtual bool expires_snapshots_itself() { return false; }
  // All the changes or none. When it throws, nothing was changed.
  virtual CommitResult commit(const Changes& changes) = 0;
  // Removes the entry, and no file, if the table is still at this commit.
  virtual bool drop_table(const Table& table) = 0;
  // Throws Error if it is known, without trying, that the table cannot be renamed.
  virtual void check_rename(const TableName& /*name*/) {}
  // Both throw Error if the new name is taken.
  virtual void rename_table(const TableName& from, const TableName& to) = 0;
  virtual void register_table(const TableName& name, const std::string& metadata_location) = 0;
  virtual void ensure_namespace(const std::string& space) = 0;
  virtual std::string location_for(const TableName& name) = 0;
  // For a table that is about to be created. A server may keep the definition until the commit.
  virtual TablePlace place_table(const TableName& name, const TableDefinition& definition) {
    return {random_uuid(), definition.location.empty() ? location_for(name) : definition.location,
            definition.properties};
  }
  // Asks for credentials for the files of a dropped table. False if there are none to be had.
  virtual bool vend_for_dropped(const TableName& /*name*/,
                                const std::string& /*metadata_location*/) {
    return false;
  }

  // Some servers check a transaction's tables together and then commit them one by one, and on the
  // way to any a request can be sent twice. Only a transaction of our own is beyond doubt.
  bool is_exact() { return has_transactions() && !applies_changes_itself(); }
  TablePtr load_table(const TableName& name) { return load_tables({&name, 1}).front(); }
  // Whether `list_tables` has passed over a namespace.
  [[nodiscard]] bool hides_tables() const { return hides_tables_; }
  // Takes `table-default.*` and `table-override.*` from the catalog's properties.
  void set_table_rules(const Properties& catalog);
  // A new table's properties, between those two.
  [[nodiscard]] Properties with_table_rules(Properties wanted) const;
  // For what goes wrong once a commit has landed. The report must outlive the catalog's use.
  void warn_through(Report& report) { report_ = &report; }
  Report& report() { return *report_; }

 protected:
  // One step of `list_tables`, which is passed over if it is forbidden.
  void list_if_allowed(const std::function<void()>& list);

 private:
  std::atomic<bool> hides_tables_ = false;
  Properties table_defaults_;
  Properties table_overrides_;
  Report unheard_;
  Report* report_ = &unheard_;
};

}  // namespace reble
