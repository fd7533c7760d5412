#pragma once

#include <map>
#include <set>
#include <span>

#include "catalog/catalog.h"

namespace reble {

// Finds the table that a name in SQL means. SQL ignores case, while catalogs do not.
class TableNames {
 public:
  TableNames(std::string catalog_name, std::string default_space, std::span<const TableName> known);
  // Lists each namespace when a name in it first comes up. So `resolve` is not thread-safe.
  TableNames(std::string catalog_name, std::string default_space, Catalog& catalog);

  // The known table of that name in any case, else the name as it is spelt.
  [[nodiscard]] TableName resolve(const Strings& parts) const;
  void add(const TableName& name);
  [[nodiscard]] const std::string& default_space() const { return default_space_; }

 private:
  void list(const std::string& space) const;
  void remember(const TableName& name) const;

  std::string catalog_name_;
  std::string default_space_;
  mutable Catalog* catalog_ = nullptr;  // Null once there is nothing left to list.
  mutable std::set<std::string> listed_;
  mutable std::multimap<TableName, TableName> by_folded_name_;
};

}  // namespace reble
