#pragma once

#include "build/site.h"
#include "engine/duckdb_session.h"

namespace reble {

// Answers a template's questions as one branch sees the warehouse, and notes what that read.
class WarehouseAnswers {
 public:
  // A model sees its own table as its step would.
  WarehouseAnswers(const BuildSite& site, const BranchView& view, const Model* model = nullptr)
      : site_(site), view_(view), model_(model) {}

  [[nodiscard]] AskWarehouse asker() {
    return [this](const Json& question) { return answer(question); };
  }
  // Binds what a query in the project's dialect reads, and then the query.
  Relation stage(DuckDbSession& session, const std::string& sql, const std::string& origin);

  std::set<TableName> tables;
  FoundFacts found;
  bool allows_untested = false;  // For SQL whose values reach no table.

 private:
  Json answer(const Json& question);
  TableState look_at(const TableName& table);
  Json list_tables(bool with_columns);

  const BuildSite& site_;
  const BranchView& view_;
  const Model* model_;
};

}  // namespace reble
