#include "engine/engine.h"

#include <set>

#include "engine/duckdb/database.h"

namespace reble {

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

}  // namespace reble
