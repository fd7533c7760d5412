#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "iceberg/metadata.h"

namespace reble {

namespace duck {
class Database;
}

struct EngineOptions {
  std::string memory_limit;
  std::filesystem::path temp_directory;
  std::filesystem::path file_search_path;  // Where a model's relative file names start.
  Properties settings;

  // The settings that can change a query's rows, as text; empty when there are none.
  [[nodiscard]] std::string settings_that_shape_rows() const;
};

// Embedded DuckDB, opened on first use because most commands need only metadata. Thread-safe.
// An engine reads and writes data files; it never commits.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  duck::Database& database();
  [[nodiscard]] const EngineOptions& options() const { return options_; }

 private:
  EngineOptions options_;
  std::mutex mutex_;
  std::unique_ptr<duck::Database> database_;
};

}  // namespace reble
