#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>

#include "iceberg/metadata.h"

namespace reble {

namespace duck {
class Database;
}

class PythonHost;

// In the order of the table in registry.cpp.
enum class EngineKind : uint8_t { DuckDb, Spark };

// What sets an engine apart, for those who plan work on it.
struct EngineAbilities {
  const char* title = "";  // Its name in a sentence.
  // It runs in this process, where single files can be compared and patched.
  bool is_embedded = false;
};

Strings engine_names();
// In any case.
std::optional<EngineKind> engine_named(std::string_view name);
const char* name_of(EngineKind kind);
const EngineAbilities& abilities_of(EngineKind kind);

inline constexpr const char* kDuckDbDialect = "duckdb";

struct SparkOptions {
  std::string master = "local[*]";  // Or a Spark Connect URL.
  std::string app_name = "reble";
  Properties settings;
  std::string scratch;  // Empty: each table's own metadata folder.
  Strings stores;       // "aws", "azure" and "gcp", if the tables may be there.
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
  Strings allowed_untested;              // Constructs of it that may be translated unproven.
  EngineKind preferred = EngineKind::DuckDb;
  std::optional<EngineKind> chosen;  // For this command.
  SparkOptions spark;
  // Starts the process in which SQLGlot and PySpark run.
  std::function<std::shared_ptr<PythonHost>()> start_python;

  // The settings that can change a query's rows, as text; empty when there are none.
  [[nodiscard]] std::string settings_that_shape_rows() const;
};

// Where the engine runs, such as "local" or "yarn".
std::string place_of(EngineKind kind, const EngineOptions& options);

// Embedded DuckDB and the other engines, each started on first use because most commands need only
// metadata. Thread-safe. An engine reads and writes data files; it never commits.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  duck::Database& database();
  PythonHost& python();
  [[nodiscard]] const EngineOptions& options() const { return options_; }

  // What another engine's sessions share: one State, made from this Engine on first use.
  template <typename State>
  State& shared() {
    const std::scoped_lock lock(shared_mutex_);
    std::shared_ptr<void>& state = shared_[typeid(State)];
    if (!state) state = std::make_shared<State>(*this);
    return *static_cast<State*>(state.get());
  }

 private:
  EngineOptions options_;
  std::mutex mutex_;
  std::unique_ptr<duck::Database> database_;
  std::shared_ptr<PythonHost> python_;
  std::mutex shared_mutex_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

// What current_date gives on that engine at this time, as YYYY-MM-DD.
std::string date_on(Engine& engine, EngineKind kind, int64_t now_ms);

}  // namespace reble
