#pragma once

#include "engine/spark/cluster.h"

namespace reble::spark {

// One of the sessions of the command's Spark application, for as long as this exists.
class SparkSession : public EngineSession {
 public:
  SparkSession(Engine& engine, Storage& storage);
  SparkSession(const SparkSession&) = delete;
  SparkSession& operator=(const SparkSession&) = delete;
  ~SparkSession() override;

  int64_t bind_table(const Strings& name, const TableState& state, const Filter& filter) override;
  void bind_empty(const Strings& name, const Fields& columns) override;
  Relation stage(const UserQuery& query) override;
  [[nodiscard]] const SqlFlavour& flavour() const override;
  std::vector<Json> rows(const std::string& sql) override;
  void keep(const std::string& name, const std::string& select, size_t width) override;
  std::vector<DataFile> write(const Relation& source, const WriteTarget& target) override;
  void bind_written(const std::string& name, const Scan& files) override;

 private:
  struct Bound {
    Strings name;
    std::string view;
    Fields columns;
  };

  void bind(const Strings& name, const Fields& columns, const std::string& select);
  // Empty unless DuckDB decides the query's columns, and can.
  Fields columns_on_duckdb(const UserQuery& query);
  std::vector<DataFile> files_committed_in(const std::string& scratch);

  Engine& engine_;
  Storage& storage_;
  Cluster& cluster_;
  int number_;
  std::vector<Bound> bound_;
  Strings views_;
  std::string origin_;
  std::string written_;
};

}  // namespace reble::spark
