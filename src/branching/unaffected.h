#pragma once

#include "branching/workspace.h"
#include "diff/same_rows.h"
#include "publish/provenance.h"

namespace reble {

// An earlier build that a shortcut can start from.
struct EarlierBuild {
  TableState state;
  Provenance provenance;
};

// Empty unless these rows came from the model's present SQL, and the table's shape is unchanged.
std::optional<EarlierBuild> earlier_build(const Model& model, const TableState& state);

// Why a model's rows are not a function of its inputs' rows alone; empty if they are.
std::string why_no_shortcut(const Model& model, const Engine& engine);

// The input as the build read it. Empty if that has expired, or its columns were others.
std::optional<TableState> input_as_read(const EarlierBuild& build, const Model& model,
                                        const TableState& now);

struct Unaffected {
  EarlierBuild build;
  std::string reason;
};

// Finds a build of the model whose inputs differ from today's in nothing that its query reads.
std::optional<Unaffected> find_unaffected(const Workspace& workspace, const BranchView& view,
                                          const Model& model, SameRows& same_rows);

}  // namespace reble
