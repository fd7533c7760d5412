#pragma once

#include "engine/engine_session.h"
#include "query/query_facts.h"

// Queries in the project's dialect.
namespace reble {

// Throws Error with Exit::BadModel, naming origin and line, unless the text is one query.
QueryFacts analyse_text(Engine& engine, const std::string& text, const std::string& origin);

UserQuery query_of(std::string text, const std::string& origin, const QueryFacts& facts);

}  // namespace reble
