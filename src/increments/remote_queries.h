#pragma once

#include "increments/scratch_tables.h"
#include "query/tree.h"

namespace reble::syntax {

// Runs derived queries on an engine other than DuckDB. Inputs are read there, so only changes,
// keys and totals pass through this machine.
class RemoteQueries {
 public:
  RemoteQueries(DuckDbSession& local, EngineKind engine, const TableMetadata& table);

  // Makes the name stand for these columns of a table.
  void bind_input(const std::string& name, const TableState& state, const Fields& columns);
  // Returns a SELECT of its rows for DuckDB. Throws Obstacle if the engine does not take it.
  std::string run(Query query);

 private:
  class Adapter;

  EngineKind engine_;
  DuckDbSession& local_;
  ScratchTables scratch_;
  std::unique_ptr<EngineSession> session_;
  std::map<std::string, Fields> inputs_;
  std::set<std::string> sent_;
};

}  // namespace reble::syntax
