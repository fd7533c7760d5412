#pragma once

#include <mutex>

#include "bridge/python_host.h"
#include "engine/engine_session.h"

namespace reble::spark {

// The one Spark application of a command, and the stand-in tables that it has been given. It has
// several sessions, each with views of its own, whose jobs run side by side. Thread-safe.
class Cluster {
 public:
  explicit Cluster(Engine& engine) : python_(engine.python()), options_(engine.options()) {}
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // The number of a session that has no views, and that nobody else uses until it is released.
  int take_session();
  void release_session(int session);

  // A request to the Python side. The first one starts Spark.
  Json ask(int session, Json request);
  std::vector<Json> rows(int session, const std::string& sql) {
    return ask(session, {{"op", "sql"}, {"sql", sql}});
  }

  // Spark's name for the state, which must have a snapshot.
  std::string table_to_read(int session, Storage& storage, const TableState& state);

  struct Output {
    std::string table;
    std::string scratch;
  };
  Output table_to_write(int session, Storage& storage, const WriteTarget& target,
                        const std::string& data_folder);

 private:
  void start_once();
  std::string new_scratch(Storage& storage, const TableMetadata& table);
  std::string catalog_for(Storage& storage, const TableMetadata& table);
  std::string give(int session, Storage& storage, const std::string& catalog,
                   const std::string& scratch, const TableMetadata& stand_in);

  PythonHost& python_;
  const EngineOptions& options_;
  std::mutex start_mutex_;
  bool is_started_ = false;
  std::optional<Error> start_failure_;
  std::mutex sessions_mutex_;
  int sessions_ = 0;
  std::vector<int> free_sessions_;
  std::mutex tables_mutex_;  // Held while a table is given, so that none is given twice.
  std::map<Properties, std::string> catalogs_;  // One for each set of credentials.
  std::map<std::string, std::string> tables_;
  std::vector<std::pair<Storage*, std::string>> scratch_folders_;
};

}  // namespace reble::spark
