#pragma once

#include "catalog/catalog.h"
#include "query/query_facts.h"

// A view is like a file that a query reads: it has no snapshot to pin, and it changes without an
// edit to the project. So a build records its version among those of its files, as
// "view://namespace.name". QueryFacts::files has that name, a '#', and the version that was written
// out, so that what is recorded is what was run.
namespace reble {

std::string view_mark(const View& view);
// For either form.
bool is_view_mark(std::string_view file);
// "the view namespace.name". Any other file's name stays as it is.
std::string file_in_words(const std::string& file);

// As a build records them.
Properties view_versions(const QueryFacts& facts);
// Asks the catalog. Empty if the view is gone.
std::string current_view_version(Catalog& catalog, const std::string& recorded_name);
// The views that differ between two sets of files, or that only one has.
Strings changed_views(const Properties& now, const Properties& then);

}  // namespace reble
