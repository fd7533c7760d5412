#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "base/error.h"
#include "engine/duckdb/functions.h"
#include "engine/duckdb/handles.h"
#include "engine/duckdb/known_footers.h"
#include "engine/duckdb/store_file_system.h"
#include "engine/engine.h"
#include "engine/formats/row_files.h"
#include "storage/storage.h"

namespace reble::duck {

// A statement that DuckDB refused or could not finish.
class SqlError : public Error {
 public:
  SqlError(const std::string& message, std::string hint, std::optional<size_t> position,
           bool may_be_damage = false, std::string kind = {})
      : Error(message, std::move(hint)),
        position_(position),
        may_be_damage_(may_be_damage),
        kind_(std::move(kind)) {}

  // DuckDB's type of the error, such as "Binder" or "Invalid Input".
  [[nodiscard]] const std::string& kind() const { return kind_; }
  // Whether a damaged file could have caused it.
  [[nodiscard]] bool may_be_damage() const { return may_be_damage_; }
  // A byte offset into the SQL.
  [[nodiscard]] std::optional<size_t> position() const { return position_; }

 private:
  std::optional<size_t> position_;
  bool may_be_damage_;
  std::string kind_;
};

class Database {
 public:
  explicit Database(const EngineOptions& options);

  // Held by a session that attaches a database under a name that is not its own choice.
  std::mutex& attach_mutex() { return attach_mutex_; }

 private:
  friend class Connection;

  void apply_setting(const std::string& key, const std::string& value);
  void relay_interrupts(const std::stop_token& stop);

  FunctionTable functions_;
  formats::RowFileTable row_files_;
  Footers footers_;
  ReachedStores stores_{};
  Owned<duckdb_database, duckdb_close> handle_;
  Strings connection_setup_;
  std::mutex attach_mutex_;
  std::mutex connections_mutex_;
  std::set<duckdb_connection> connections_;
  std::jthread interrupter_;
};

// For one thread at a time. Failures throw SqlError, or Error with Exit::Interrupted.
class Connection {
 public:
  explicit Connection(Database& database);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Each row is a JSON array.
  std::vector<Json> rows(const std::string& sql);
  void for_each_chunk(const std::string& sql, const std::function<void(duckdb_data_chunk)>& visit);
  // Makes the paths of object stores work, from now on and for every connection.
  void reach_object_stores(Storage& storage) const;
  [[nodiscard]] Footers& footers() const { return database_.footers_; }
  Prepared prepare(const std::string& sql);
  // Binds the query without running it.
  Fields describe(const std::string& sql);
  // SQL that applies the function to the arguments, for as long as this connection lasts.
  std::string call_sql(std::shared_ptr<RowFunction> function, FunctionTable::Result result,
                       const std::string& arguments);
  // Likewise, a table function that reads the files.
  std::string call_sql(formats::RowFiles files);
  // The ORC and Avro files that this connection has come across, by their engine paths.
  auto& row_files() { return row_files_; }

 private:
  friend class Database;
  friend class RowAppender;

  Database& database_;
  std::vector<std::shared_ptr<RowFunction>> functions_;
  std::map<std::string, std::shared_ptr<const formats::StoredRows>> row_files_;
  std::vector<std::shared_ptr<const formats::RowFiles>> file_groups_;
  Owned<duckdb_connection, duckdb_disconnect> handle_;
};

}  // namespace reble::duck
