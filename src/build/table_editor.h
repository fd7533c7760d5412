#pragma once

#include "build/table_write.h"
#include "engine/duckdb_session.h"

namespace reble {

// Takes rows out of a table by their places, and adds others. Its columns are c0, c1, … here.
class TableEditor {
 public:
  // How the rows of a file go when most of it stays.
  enum class Removal : uint8_t {
    Rewrite,
    Mark,  // As deleted, if the file is large and the table allows it.
  };

  // The files that the filter rules out are left alone.
  TableEditor(DuckDbSession& session, PreparedTable prepared, const TableState& table,
              const Filter& filter = {});

  // The table's rows as `t`, with the further columns `pos` and `file`.
  [[nodiscard]] std::string rows() const;
  [[nodiscard]] const Scan& scan() const { return scan_; }
  // Has these files, which have no deletes, written again together with the added rows.
  void fold(const std::vector<ScanTask>& files);
  // `doomed` is a SELECT of `file` and `pos`, or empty, and `added` one of the table's columns.
  TableWrite write(const std::string& doomed, const std::string& added, Removal removal);

 private:
  [[nodiscard]] std::string all(std::string_view prefix) const;
  std::string survivors(const std::vector<size_t>& files);

  DuckDbSession& session_;
  PreparedTable prepared_;
  WriteTarget target_;
  TableState table_;
  Scan scan_;
  std::string file_column_;
  std::set<size_t> folded_;
};

// The files that the table has once the write is committed.
Scan files_after(Storage& storage, const TableWrite& write);

}  // namespace reble
