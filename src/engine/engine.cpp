#include "engine/engine.h"

#include "engine/duckdb/database.h"

namespace reble {

bool EngineOptions::compares_as_usual() const {
  return std::ranges::none_of(settings, [](const auto& setting) {
    const std::string key = lower(setting.first);
    return key == "default_collation" || key == "calendar" ||
           (key == "timezone" && !same_name(setting.second, "UTC"));
  });
}

Engine::Engine(EngineOptions options) : options_(std::move(options)) {}

Engine::~Engine() = default;

duck::Database& Engine::database() {
  const std::scoped_lock lock(mutex_);
  if (!database_) database_ = std::make_unique<duck::Database>(options_);
  return *database_;
}

}  // namespace reble
