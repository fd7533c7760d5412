#pragma once

#include "migrations/draft.h"

namespace reble {

// Carries out one method of a Python revision's `ctx`, and returns its result. `is_retry` says that
// an earlier attempt left some of the revision's changes behind.
Json serve_context_call(Draft& draft, const Json& call, bool is_retry = false);

}  // namespace reble
