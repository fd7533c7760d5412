#pragma once

#include "build/site.h"
#include "publish/provenance.h"

// Models whose SQL is known only once their parents are built; see Model::render.
namespace reble {

// With its SQL as the branch makes it now, and with all that it took to find that as inputs.
Model rendered(const BuildSite& site, const BranchView& view, const Model& model);

// With all that this build of it turned out to read. Null if that is no more than was known.
std::shared_ptr<const Model> as_built(const Model& model, const Provenance& build);

}  // namespace reble
