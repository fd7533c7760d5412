#include "engine/engine.h"

#include "engine/duckdb/database.h"

namespace reble {

Engine::Engine(EngineOptions options) : options_(std::move(options)) {}

Engine::~Engine() = default;

duck::Database& Engine::database() {
  const std::scoped_lock lock(mutex_);
  if (!database_) database_ = std::make_unique<duck::Database>(options_);
  return *database_;
}

}  // namespace reble
