#pragma once

#include <duckdb.h>

#include <array>
#include <atomic>

namespace reble {
class EngineFiles;
}

// This needs DuckDB's C++ interface, since its C interface cannot add a file system.
namespace reble::duck {

// The first storage and the second, each null until a query may reach it.
using ReachedStores = std::array<std::atomic<EngineFiles*>, 2>;

// With these members, an error of DuckDB's carries one of ours.
inline constexpr const char* kExitMember = "reble_exit";
inline constexpr const char* kHintMember = "reble_hint";

// Has the database open every path of an object store through `stores`, which must outlive it.
void install_store_file_system(duckdb_database database, const ReachedStores& stores);

}  // namespace reble::duck
