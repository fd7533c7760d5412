#include "engine/engine_session.h"

#include "engine/session.h"
#include "engine/spark/spark_session.h"

namespace reble {

void Relation::warn_of_untested(const std::string& origin, Report& report) const {
  if (untested.empty()) return;
  report.warn(std::format(
      "{}: the translation of {} is untested, and may give other values than on the other engine",
      origin, join(untested)));
}

std::unique_ptr<EngineSession> open_session(Engine& engine, EngineKind kind, Storage& storage) {
  if (kind == EngineKind::Spark) return std::make_unique<spark::SparkSession>(engine, storage);
  return std::make_unique<Session>(engine, storage);
}

}  // namespace reble
