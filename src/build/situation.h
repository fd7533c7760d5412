#pragma once

#include "build/decide.h"
#include "build/site.h"

// Gathers from metadata what `decide` needs. Nothing here has effects.
namespace reble {

Situation observe(const BuildSite& site, const BranchView& view, const Model& model);

// About how many values a full build reads and writes.
int64_t values_at_stake(const BranchView& view, const Model& model);

// What a refresh would find, as this branch sees the warehouse.
Reason check_staleness(const BuildSite& site, const BranchView& view, const Model& model);

// Whether the checkout's model differs from the one that this state of its table was built from.
bool differs_from(const Model& model, const TableState& built, GitBaseline& git);
// The models of which that holds for the given state of their tables.
ModelList edited_models(const BuildSite& site, const BranchView& view,
                        TableState (BranchView::*state)(const TableName&) const);

// What a build of the model reads besides tables, as its provenance records it.
Properties versions_of_files(const BuildSite& site, const Model& model);
std::string day_read_by(const BuildSite& site, const Model& model, EngineKind engine);

// Whether nobody has changed the table's columns or layout since that build. Docs do not count.
bool has_shape_of_build(const Model& model, const TableState& state, const Provenance& build);

}  // namespace reble
