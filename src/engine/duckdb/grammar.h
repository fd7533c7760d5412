#pragma once

namespace reble::duck {

// DuckDB compiles its grammar once in a process, late in its start. On another thread that takes
// none of the start's time.
void compile_grammar();

}  // namespace reble::duck
