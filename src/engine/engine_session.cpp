#include "engine/engine_session.h"

#include "engine/session.h"
#include "engine/spark/spark_session.h"

namespace reble {

std::unique_ptr<EngineSession> open_session(Engine& engine, EngineKind kind, Storage& storage) {
  if (kind == EngineKind::Spark) return std::make_unique<spark::SparkSession>(engine, storage);
  return std::make_unique<Session>(engine, storage);
}

}  // namespace reble
