#pragma once

#include <functional>
#include <set>

#include "query/macro_statement.h"

// Puts a call's arguments in place of a macro's parameters, so that no name changes its meaning.
namespace reble::syntax {

// What surrounds a call. All names are in lower case.
struct CallSite {
  Strings sources;  // The tables that a column there can be qualified with.
  // The one table that a bare column there must belong to, unless it is among `aliases`.
  std::string sole_source;
  Strings aliases;
};

struct MacroUse {
  const Overload& macro;
  Exprs arguments;  // One for each parameter.
  const CallSite& site;
  const Window* window = nullptr;  // For a call with OVER.
  size_t serial = 0;               // Tells the names that it makes up from those of other calls.
  // Throws the error for a place.
  std::function<void(Place, const std::string& message, const std::string& hint)> refuse;
};

// One for each parameter, and null where the default applies. None if the call does not fit.
std::optional<Exprs> match_arguments(const Overload& macro, const Exprs& given);

Expr value_of_call(const MacroUse& use);
Query query_of_call(const MacroUse& use);

}  // namespace reble::syntax
