#pragma once

#include "catalog/transaction.h"

// Single things that a catalog or its storage may refuse. `init` tries them on the state table, and
// `doctor` on a scratch table.
namespace reble {

// Throws Error if the catalog no longer shows it.
TablePtr load_again(const Warehouse& warehouse, const TableName& name);

// Points a new ref at main's snapshot.
void try_a_ref(const Warehouse& warehouse, const TableName& name, const std::string& ref,
               bool is_tag);
// What to tell of an Error of the type kUnsupportedChange that a ref has met.
std::string refs_rejected(const Error& error);

// Writes a small file in the folder, reads it back, and returns its location.
std::string try_a_file(Storage& storage, const std::string& folder);

}  // namespace reble
