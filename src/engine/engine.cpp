#include "engine/engine.h"

#include <set>

#include "engine/duckdb/database.h"
#include "engine/spark/cluster.h"

namespace reble {

std::optional<EngineKind> engine_named(std::string_view name) {
  for (const EngineKind kind : {EngineKind::DuckDb, EngineKind::Spark}) {
    if (same_name(name, name_of(kind))) return kind;
  }
  return std::nullopt;
}

const char* name_of(EngineKind kind) { return kind == EngineKind::Spark ? "spark" : "duckdb"; }

std::string SparkOptions::mode() const {
  const Properties modes{
      {"sc", "connect"}, {"spark", "standalone"}, {"k8s", "kubernetes"}, {"yarn", "yarn"}};
  return property(modes, master.substr(0, master.find(':')), "local");
}

std::string EngineOptions::settings_that_shape_rows() const {
  const Strings shaping{"timezone",
                        "calendar",
                        "default_collation",
                        "default_order",
                        "default_null_order",
                        "null_order",
                        "integer_division",
                        "ieee_floating_point_ops",
                        "old_implicit_casting",
                        "preserve_identifier_case",
                        "binary_as_string",
                        "scalar_subquery_error_on_multiple_rows"};
  std::set<std::string> found;
  for (const auto& [key, value] : settings) {
    if (std::ranges::contains(shaping, lower(key))) found.insert(lower(key) + "=" + lower(value));
  }
  found.erase("timezone=utc");
  return join(found, ";");
}

Engine::Engine(EngineOptions options) : options_(std::move(options)) {}

Engine::~Engine() = default;

duck::Database& Engine::database() {
  const std::scoped_lock lock(mutex_);
  if (!database_) database_ = std::make_unique<duck::Database>(options_);
  return *database_;
}

spark::Cluster& Engine::cluster() {
  PythonHost& host = python();
  const std::scoped_lock lock(mutex_);
  if (!cluster_) cluster_ = std::make_unique<spark::Cluster>(host, options_);
  return *cluster_;
}

PythonHost& Engine::python() {
  const std::scoped_lock lock(mutex_);
  if (!options_.start_python) throw Error("this needs Python, and the caller has none");
  if (!python_) python_ = options_.start_python();
  return *python_;
}

}  // namespace reble
