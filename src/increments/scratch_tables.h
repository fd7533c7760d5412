#pragma once

#include "engine/duckdb_session.h"

namespace reble {

// Takes rows between DuckDB and another engine, through files below a table's metadata folder.
class ScratchTables {
 public:
  ScratchTables(DuckDbSession& local, const TableMetadata& beside);
  ScratchTables(const ScratchTables&) = delete;
  ScratchTables& operator=(const ScratchTables&) = delete;
  ~ScratchTables();

  // Makes the name of one of DuckDB's tables stand for the same rows there.
  void send(EngineSession& remote, const std::string& name);
  // Returns the name under which DuckDB has the rows, as c0, c1, ….
  std::string fetch(EngineSession& remote, const Relation& rows);

 private:
  Table empty_table(const Fields& columns);

  DuckDbSession& local_;
  std::string folder_;
};

}  // namespace reble
