#pragma once

#include "engine/engine_session.h"
#include "query/expand.h"
#include "query/query_facts.h"

// Queries in the project's dialect.
namespace reble {

// Throws Error with Exit::BadModel, naming origin and line, unless the text is one query.
QueryFacts analyse_text(Engine& engine, const std::string& text, const std::string& origin);

UserQuery query_of(std::string text, const std::string& origin, const QueryFacts& facts);

// A query with its macros, variables and inline models written out. It runs on any session.
struct ReadQuery {
  UserQuery query;
  QueryFacts facts;
  DefinitionList uses;
  bool lacks_values = false;  // See Definitions::may_lack_values.
};

// With `keeps_interval`, the variables start and end stay calls of getvariable. It throws as
// analyse_text does.
ReadQuery read_query(Engine& engine, const Definitions& definitions, std::string text,
                     const std::string& origin, bool keeps_interval = false);
// For SQL that is DuckDB's whatever the project's dialect.
ReadQuery read_duckdb_query(Engine& engine, const Definitions& definitions, QueryText query);
// From an expansion that is known already.
UserQuery expanded_query(Engine& engine, QueryText query, std::string sql, DefinitionList uses,
                         const QueryFacts& facts);

}  // namespace reble
