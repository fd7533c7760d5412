#pragma once

#include "engine/engine.h"
#include "query/definitions.h"
#include "query/tree.h"

// Reads CREATE MACRO, of which DuckDB gives no tree. It throws Error with Exit::BadModel, naming
// file and line.
namespace reble {

// The macros of one file, told apart by its tokens, and so without the engine.
DefinitionList split_macros(const std::string& text, const std::string& file);

namespace syntax {

// One of a macro's overloads. A variable and an inline model have one, without parameters.
struct Overload {
  struct Parameter {
    std::string name;
    Ref<Expr> fallback;
  };

  std::vector<Parameter> parameters;
  Ref<Expr> value;  // Of a variable or a scalar macro.
  Ref<Query> query;
};

struct ParsedDefinition {
  std::string text;  // What its places count in. It has the file's line numbers.
  std::vector<Overload> overloads;
};

// Parses each definition once. Thread-safe.
const ParsedDefinition& parse_definition(Engine& engine, const Definition& definition);

}  // namespace syntax
}  // namespace reble
