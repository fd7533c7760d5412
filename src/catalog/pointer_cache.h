#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "base/clock.h"
#include "iceberg/table.h"
#include "storage/storage.h"

namespace reble {

using Pointers = std::map<TableName, std::string>;  // To metadata files.

// Spares a catalog that stores pointers from reading anything twice. Thread-safe.
class PointerCache {
 public:
  explicit PointerCache(Storage& storage) : storage_(storage) {}

  // Reads, side by side, the files that have changed. Null for a name without a pointer.
  std::vector<TablePtr> tables(std::span<const TableName> names, const Pointers& pointers);
  void keep(const TablePtr& table);

  // A command lists the tables to resolve names, and at once loads them. One answer serves both.
  void keep_listing(const std::string& space, const Pointers& pointers);
  // Empty unless there is one from a moment ago. Each is given out once.
  std::optional<Pointers> take_listing(const std::string& space);
  void forget_listings();

 private:
  Storage& storage_;
  std::mutex mutex_;
  std::map<TableName, TablePtr> tables_;
  std::map<std::string, std::pair<Pointers, Stopwatch>> listings_;
};

}  // namespace reble
