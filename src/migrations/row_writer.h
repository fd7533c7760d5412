#pragma once

#include "engine/duckdb_session.h"
#include "migrations/draft.h"

namespace reble {

// In SQL of our own: the rows that a statement may change, and the number of each one's file.
inline constexpr const char* kTargetRows = "__reble_target";
inline constexpr const char* kTargetFile = "__reble_file";

// What a preview replaces, since it does not look which files those would be.
inline constexpr const char* kAnyFile = "whichever files match";

// One statement's session, in which each table that it names stands for its rows in the draft.
class RowWriter {
 public:
  RowWriter(Draft& draft, DraftTable& table);

  DuckDbSession& session() { return session_; }
  [[nodiscard]] bool reads_rows() const {
    return !draft_.options().preview && committed_ == nullptr;
  }
  [[nodiscard]] bool reads_own_table() const { return reads_own_table_; }

  // Returns the SQL to run in the query's place.
  std::string bind_inputs(const std::string& query);
  // Binds the target to the scan's files that these rows name in their first column, in the order
  // of the scan, and returns their paths.
  std::set<std::string> narrow_target(Scan scan, const std::string& file_numbers,
                                      std::string_view file_column = {});

  // Only checks the query, unless it `reads_rows`.
  std::vector<DataFile> write_files(const std::string& select, const Schema& schema);
  // Ends the statement with its one snapshot, or with none if it changed no file.
  void finish(SnapshotRequest request);
  void write(const std::string& select, const Schema& schema, std::set<std::string> replaced);

 private:
  void bind(const Strings& name, DraftTable& input);

  Draft& draft_;
  DraftTable& table_;
  DuckDbSession session_;
  const Snapshot* committed_ = nullptr;
  bool reads_own_table_ = false;
};

// Reads no rows. Throws Error for columns that a table cannot have.
Fields columns_of_query(Draft& draft, const std::string& query);

// Throws Error if one has a name that SQL of our own may use.
void refuse_own_names(const Fields& columns);

}  // namespace reble
