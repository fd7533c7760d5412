#pragma once

#include "engine/engine_session.h"
#include "query/definitions.h"

// Writes macros, variables and inline models out, so that a query runs on any session as it is.
// It throws Error with Exit::BadModel, naming file and line.
namespace reble {

struct Expansion {
  std::string sql;      // Empty if the query uses nothing.
  DefinitionList uses;  // At any depth, in the order of their keys.
  bool lacks_values = false;
};

struct QueryText {
  std::string text;
  std::string origin;
  bool keeps_interval = false;  // The variables start and end stay calls of getvariable.
};

Expansion expand(Engine& engine, const Definitions& definitions, const QueryText& query);

// For UserQuery::explain. It names the line that a place in the expansion came from, and leaves out
// the values of variables from the environment.
UserQuery::Explainer explainer_for(Engine& engine, DefinitionList uses, QueryText query);

// Finds a macro's mistakes whether or not anything calls it.
void check_macros(Engine& engine, const Definitions& definitions);

}  // namespace reble
