#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "catalog/catalog.h"

namespace reble {

// Finds the table that a name in SQL means. SQL ignores case, while catalogs do not.
class TableNames {
 public:
  TableNames(std::string catalog_name, std::string default_space, std::span<const TableName> known);
  // Lists each namespace when a name in it first comes up.
  TableNames(std::string catalog_name, std::string default_space, Catalog& catalog);

  // The known table of that name in any case, else the name as it is spelt. A bare name is the one
  // model of that name, else a table of the default namespace. Throws Error if it could mean two.
  [[nodiscard]] TableName resolve(const Strings& parts) const;
  // For a name on the command line. There a bare name is first of all the default namespace's
  // model, since that is how its name is printed.
  [[nodiscard]] TableName resolve_typed(const std::string& name) const;
  void add_model(const TableName& name);
  [[nodiscard]] std::vector<TableName> models() const;
  [[nodiscard]] std::vector<TableName> models_named(std::string_view bare_name) const;
  // Whether the catalog has a table of a name that was added.
  [[nodiscard]] bool is_listed(const TableName& name) const { return !unlisted_.contains(name); }
  // Each of the two then resolves to the other.
  void exchange(const TableName& first, const TableName& second);
  [[nodiscard]] const std::string& default_space() const { return default_space_; }

 private:
  void list(const std::string& space) const;
  // Returns whether it is new.
  bool remember(const TableName& name) const;
  [[nodiscard]] TableName look_up(const Strings& parts) const;

  std::string catalog_name_;
  std::string default_space_;
  std::shared_ptr<std::mutex> listing_ = std::make_shared<std::mutex>();
  mutable Catalog* catalog_ = nullptr;  // Null once there is nothing left to list.
  mutable std::set<std::string> listed_;
  mutable std::multimap<TableName, TableName> by_folded_name_;
  std::map<std::string, std::set<TableName>> models_;  // By bare name in lower case.
  std::set<TableName> unlisted_;
  std::map<TableName, TableName> exchanged_;
};

}  // namespace reble
