#include "engine/spark/cluster.h"

#include "base/ids.h"
#include "engine/spark/spark_sql.h"
#include "engine/spark/stand_in.h"

namespace reble::spark {

Cluster::~Cluster() {
  const Uninterruptible until_done;
  for (const auto& [storage, folder] : scratch_folders_) storage->remove_folder(folder);
}

int Cluster::take_session() {
  const std::scoped_lock lock(sessions_mutex_);
  if (free_sessions_.empty()) return sessions_++;
  const int session = free_sessions_.back();
  free_sessions_.pop_back();
  return session;
}

void Cluster::release_session(int session) {
  const std::scoped_lock lock(sessions_mutex_);
  free_sessions_.push_back(session);
}

void Cluster::start_once() {
  const std::scoped_lock lock(start_mutex_);
  throw_if_interrupted();
  if (is_started_) return;
  // A second try would fail as slowly as the first.
  if (start_failure_) throw Error(*start_failure_);
  if (const std::string settings = options_.settings_that_shape_rows(); !settings.empty()) {
    throw Error(Exit::Usage,
                std::format("Spark would not give the rows that DuckDB gives with {}", settings),
                "take that out of engines.duckdb.settings, or use --engine duckdb");
  }
  const SparkOptions& spark = options_.spark;
  try {
    python_.ask({{"op", "start"},
                 {"master", spark.master},
                 {"app_name", spark.app_name},
                 {"settings", spark.settings},
                 {"stores", spark.stores},
                 {"dialect", options_.dialect},
                 {"log", spark.log_file.string()}});
  } catch (const Error& error) {
    start_failure_ = error;
    throw;
  }
  is_started_ = true;
}

Json Cluster::ask(int session, Json request) {
  start_once();
  request["session"] = session;
  return python_.ask(request);
}

std::string Cluster::new_scratch(Storage& storage, const TableMetadata& table) {
  const std::string& configured = options_.spark.scratch;
  const std::string parent = configured.empty() ? table.metadata_folder() : configured;
  return scratch_folders_.emplace_back(&storage, std::format("{}/spark-{}", parent, random_hex(16)))
      .second;
}

std::string Cluster::catalog_for(Storage& storage, const TableMetadata& table) {
  const Properties access =
      storage.java_access(table.data_folder(), !options_.spark.has_own_credentials);
  if (!catalogs_.contains(access)) {
    const std::string name = "reble_" + random_hex(12);
    start_once();
    python_.ask({{"op", "add_catalog"}, {"name", name}, {"properties", access}});
    catalogs_[access] = name;
  }
  return catalogs_.at(access);
}

std::string Cluster::give(int session, Storage& storage, const std::string& catalog,
                          const std::string& scratch, const TableMetadata& stand_in) {
  const std::string file = scratch + "/00000-stand-in.metadata.json";
  try {
    storage.write(file, dump_json(to_json(stand_in)));
  } catch (const Error& error) {
    throw Error(error.code(), error.what(),
                "set engines.spark.scratch to a folder that reble can write, and that the "
                "credentials for the table can read");
  }
  std::string name = std::format("{}.reble.t{}", catalog, random_hex(12));
  rows(session, std::format("CALL {}.system.register_table('{}', {})", catalog, name,
                            spark_sql().text(file)));
  return name;
}

std::string Cluster::table_to_read(int session, Storage& storage, const TableState& state) {
  const std::scoped_lock lock(tables_mutex_);
  const TableMetadata& table = state.table->metadata;
  const std::string catalog = catalog_for(storage, table);
  const std::string key = std::format("{} {} {} {}", catalog, table.uuid, state.snapshot()->id,
                                      dump_json(to_json(state.schema())));
  if (!tables_.contains(key))
    tables_[key] =
        give(session, storage, catalog, new_scratch(storage, table), stand_in_to_read(state));
  return tables_.at(key);
}

Cluster::Output Cluster::table_to_write(int session, Storage& storage, const WriteTarget& target,
                                        const std::string& data_folder) {
  const std::scoped_lock lock(tables_mutex_);
  const std::string catalog = catalog_for(storage, target.table);
  const std::string scratch = new_scratch(storage, target.table);
  return {give(session, storage, catalog, scratch, stand_in_to_write(target, scratch, data_folder)),
          scratch};
}

}  // namespace reble::spark
