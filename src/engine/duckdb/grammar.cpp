#include "engine/duckdb/grammar.h"

#pragma GCC visibility push(default)
#include <duckdb/parser/parser.hpp>
#pragma GCC visibility pop

namespace reble::duck {

void compile_grammar() { duckdb::Parser::GetBuiltinParser(); }

}  // namespace reble::duck
