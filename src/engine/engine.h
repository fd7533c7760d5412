#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "iceberg/metadata.h"

namespace reble {

namespace duck {
class Database;
}

namespace spark {
class Cluster;
}

class PythonHost;

enum class EngineKind : uint8_t { DuckDb, Spark };

// "duckdb" or "spark", in any case.
std::optional<EngineKind> engine_named(std::string_view name);
const char* name_of(EngineKind kind);

inline constexpr const char* kDuckDbDialect = "duckdb";

struct SparkOptions {
  std::string master = "local[*]";  // Or a Spark Connect URL.
  std::string app_name = "reble";
  Properties settings;
  std::string scratch;  // Empty: each table's own metadata folder.
  Strings stores;       // "aws" and "gcp", if the tables may be there.
  bool has_own_credentials = false;
  std::filesystem::path log_file;

  // "local", "standalone", "yarn", "kubernetes" or "connect". A URL may hold a token.
  [[nodiscard]] std::string mode() const;
};

struct EngineOptions {
  std::string memory_limit;
  std::filesystem::path temp_directory;
  std::filesystem::path file_search_path;  // Where a model's relative file names start.
  Properties settings;
  std::string dialect = kDuckDbDialect;  // Of models and checks, by SQLGlot's name.
  EngineKind preferred = EngineKind::DuckDb;
  std::optional<EngineKind> chosen;  // For this command.
  SparkOptions spark;
  // Starts the process in which SQLGlot and PySpark run.
  std::function<std::shared_ptr<PythonHost>()> start_python;

  // The settings that can change a query's rows, as text; empty when there are none.
  [[nodiscard]] std::string settings_that_shape_rows() const;
};

// Embedded DuckDB and Spark, each started on first use because most commands need only metadata.
// Thread-safe.
// An engine reads and writes data files; it never commits.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  duck::Database& database();
  spark::Cluster& cluster();
  PythonHost& python();
  [[nodiscard]] const EngineOptions& options() const { return options_; }

 private:
  EngineOptions options_;
  std::mutex mutex_;
  std::unique_ptr<duck::Database> database_;
  std::shared_ptr<PythonHost> python_;
  std::unique_ptr<spark::Cluster> cluster_;
};

}  // namespace reble
