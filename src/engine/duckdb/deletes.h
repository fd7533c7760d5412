#pragma once

#include <optional>

#include "engine/duckdb/table_files.h"
#include "iceberg/positions.h"
#include "iceberg/scan.h"

namespace reble::duck {

// A scan's delete files, read once and kept for as long as the connection.
class Deletes {
 public:
  Deletes(Connection& connection, Storage& storage, const Scan& scan);

  // The joins and WHERE clause that take the deleted rows out of a group of the scan's files.
  // `read` gives the SQL for a column of those files.
  std::string clauses(const FileGroup& group, const std::function<std::string(const Field&)>& read);

  // The positions that are deleted in one task's file.
  [[nodiscard]] const Positions& of(size_t task) const;

 private:
  // Equality deletes on the same columns, all for one partition each or all for every partition.
  struct KeySet {
    std::vector<int64_t> field_ids;
    bool global = false;

    auto operator<=>(const KeySet&) const = default;
  };

  void read_vector(const DataFile& file, Positions& into);
  void read_position_files(const std::vector<uint32_t>& files);
  std::string read_equality_files(const KeySet& keys, const std::vector<uint32_t>& files);
  std::string anti_join(const KeySet& keys, const FileGroup& group,
                        const std::function<std::string(const Field&)>& read);
  [[nodiscard]] std::string key_sql(int64_t field_id,
                                    const std::function<std::string(const Field&)>& read) const;
  [[nodiscard]] KeySet key_set(uint32_t file) const;
  size_t partition_number(const DataFile& file);

  Connection& connection_;
  Storage& storage_;
  const Scan& scan_;
  std::map<size_t, std::shared_ptr<Positions>> positions_;  // By task.
  std::map<KeySet, std::vector<uint32_t>> equality_files_;
  std::map<KeySet, std::string> key_tables_;
  std::map<std::string, size_t> partitions_;
};

// SQL for whether a row is not among these. `file` is a UBIGINT that picks one of the sets.
std::string lacks_position_sql(Connection& connection,
                               std::vector<std::shared_ptr<Positions>> by_file,
                               std::string_view file, std::string_view position);

}  // namespace reble::duck
