#include "build/engine_choice.h"

#include "publish/provenance.h"

namespace reble {
namespace {

std::optional<EngineKind> engine_that_built(const BranchView& view, const TableName& table) {
  const auto provenance = view.has_built(table) ? provenance_of(view.stored(table)) : std::nullopt;
  return provenance ? engine_named(provenance->engine) : std::nullopt;
}

}  // namespace

EngineKind engine_to_read(const BuildSite& site, const BranchView& view,
                          std::span<const TableName> tables) {
  const EngineOptions& options = site.engine.options();
  EngineKind last = EngineKind::DuckDb;
  for (const TableName& table : tables) {
    const Model* model = site.project().find(table);
    const auto named = model != nullptr ? model->engine : std::nullopt;
    last =
        std::max(last, named.value_or(engine_that_built(view, table).value_or(options.preferred)));
  }
  return options.chosen.value_or(last);
}

}  // namespace reble
