#pragma once

#include <set>

#include "base/error.h"
#include "engine/data_writer.h"

namespace reble {

class RepeatedKey : public Error {
 public:
  using Error::Error;
};

// Throws RepeatedKey, with an example, if two of the rows agree in the columns at these positions.
void refuse_repeats(EngineSession& session, const std::string& rows, const Fields& columns,
                    const std::vector<size_t>& key);
// The same if two of the rows that the session last wrote have one key.
void check_key_is_unique(EngineSession& session, const Scan& scan, const Strings& key);
// And if one of these files' rows has the key of another that `added`, a SELECT, gives.
void check_added_keys(DuckDbSession& session, const Scan& files, const std::string& added,
                      const Strings& key);

struct FilePatch {
  std::vector<DataFile> added;
  std::set<std::string> removed;
};

// Changes some rows of a table whose key is unique, and rewrites only the files that hold them.
// Each relation has the table's columns, and is read at once.
class RowPatch {
 public:
  RowPatch(DuckDbSession& session, const TableState& table, const WriteTarget& target,
           const Strings& key);

  // Takes away the table's rows that have any of these rows' values in these columns, and returns
  // the number of such values. From then on `add` leaves out rows with other values.
  int64_t clear_groups(const Relation& rows, const std::vector<size_t>& columns);
  // Once, after that. A row that is also taken away stays as it is.
  void add(const Relation& rows);

  // How many rows are to be taken away; or, of those, how many have a value in this column.
  int64_t count_taken(std::optional<size_t> column = {});
  // For a table whose key may repeat, after `clear_groups` by that key.
  void allow_repeats_in_taken();

  // Throws RepeatedKey; or Error if a row to take away is not there.
  FilePatch write();

 private:
  [[nodiscard]] std::string conformed(const Relation& rows) const;
  void keep(const std::string& name, const std::string& select);
  [[nodiscard]] std::string table_rows() const;
  void cancel_out();
  std::vector<ScanTask> files_losing_rows();

  DuckDbSession& session_;
  const WriteTarget& target_;
  const Fields& columns_;
  std::vector<size_t> key_;
  Scan scan_;
  std::string in_groups_;
  bool takes_repeats_ = false;
};

}  // namespace reble
