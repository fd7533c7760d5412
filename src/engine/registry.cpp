#include <array>
#include <format>

#include "base/clock.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb_session.h"
#include "engine/spark/spark_session.h"

namespace reble {
namespace {

struct EngineEntry {
  const char* name;
  std::unique_ptr<EngineSession> (*open)(Engine&, Storage&);
  std::string (*place)(const EngineOptions&);
  std::string (*time_zone)(const EngineOptions&);  // Empty for UTC.
  EngineAbilities abilities;
};

std::string setting(const Properties& settings, std::string_view key) {
  for (const auto& [name, value] : settings) {
    if (same_name(name, key)) return value;
  }
  return {};
}

template <typename Implementation>
std::unique_ptr<EngineSession> session_of(Engine& engine, Storage& storage) {
  return std::make_unique<Implementation>(engine, storage);
}

// DuckDB comes first. Where a query reads tables of several engines, the last of those runs it.
constexpr std::array kEngines{
    EngineEntry{
        .name = "duckdb",
        .open = session_of<DuckDbSession>,
        .place = [](const EngineOptions&) { return std::string("local"); },
        .time_zone =
            [](const EngineOptions& options) { return setting(options.settings, "TimeZone"); },
        .abilities = {.title = "DuckDB", .is_embedded = true}},
    EngineEntry{.name = "spark",
                .open = session_of<spark::SparkSession>,
                .place = [](const EngineOptions& options) { return options.spark.mode(); },
                .time_zone =
                    [](const EngineOptions& options) {
                      return setting(options.spark.settings, "spark.sql.session.timeZone");
                    },
                .abilities = {.title = "Spark"}},
};

const EngineEntry& entry_for(EngineKind kind) { return kEngines.at(static_cast<size_t>(kind)); }

}  // namespace

Strings engine_names() {
  Strings names;
  for (const EngineEntry& entry : kEngines) names.emplace_back(entry.name);
  return names;
}

std::optional<EngineKind> engine_named(std::string_view name) {
  for (size_t at = 0; at < kEngines.size(); ++at) {
    if (same_name(name, kEngines[at].name)) return static_cast<EngineKind>(at);
  }
  return std::nullopt;
}

const char* name_of(EngineKind kind) { return entry_for(kind).name; }

const EngineAbilities& abilities_of(EngineKind kind) { return entry_for(kind).abilities; }

std::string date_on(Engine& engine, EngineKind kind, int64_t now_ms) {
  const std::string now = iso_time(now_ms);
  const std::string zone = entry_for(kind).time_zone(engine.options());
  if (zone.empty()) return now.substr(0, now.find('T'));
  return duck::Connection(engine.database())
      .rows(std::format("SELECT strftime(timezone({}, TIMESTAMPTZ {}), '%Y-%m-%d')",
                        sql::text(zone), sql::text(now)))[0][0];
}

std::string place_of(EngineKind kind, const EngineOptions& options) {
  return entry_for(kind).place(options);
}

std::unique_ptr<EngineSession> open_session(Engine& engine, EngineKind kind, Storage& storage) {
  return entry_for(kind).open(engine, storage);
}

}  // namespace reble
