#pragma once

#include "publish/branch_view.h"

// How a model's table leaves its name. A retired table gets an empty snapshot, which is a commit
// like any other. A renamed one is published under its old name, and then moved in the catalog.
namespace reble {

// On the empty snapshot of a retired table: the namespace of the project's state.
inline constexpr const char* kRetiredFromKey = "reble.retired";

bool is_retired(const TableState& state);
// Throws Error if it is, since its lack of rows says nothing about the data.
void refuse_retired(const TableState& state);
// Whether a promote has retired this version of the table's model, and was reverted.
bool was_retirement_reverted(const TableMetadata& table, const std::string& fingerprint);

JournalEntry retiring_entry(const BranchView& view, const TableName& table);
// Returns main's new head.
int64_t add_retirement(Transaction& transaction, const BranchView& view, const JournalEntry& entry);

// The entry's table, under whichever of its two names it has now.
TablePtr table_of(CatalogView& catalog, const JournalEntry& entry);
// Each does what is left to do, so a command that was cut off may call it again.
void rename_tables(Catalog& catalog, const std::vector<JournalEntry>& entries);
void rename_tables_back(Catalog& catalog, const std::vector<JournalEntry>& entries);

// A name that a table has left. The state keeps the latest ones, which outlive the table.
struct LeftName {
  TableName name;
  TableName renamed_to;  // Without a name if the table was retired.
  std::string uuid;
  std::string fingerprint;
  std::string promote;
  int64_t at_ms = 0;
  bool by_revert = false;
};

std::optional<LeftName> find_left_name(const State& state, const TableName& name);
void note_left_names(State& state, const std::vector<JournalEntry>& entries,
                     const std::string& promote, int64_t now_ms);
// For the revert of these entries.
void note_regained_names(State& state, const std::vector<JournalEntry>& entries,
                         const std::string& promote, int64_t now_ms);

// Empty for the usual one. A renamed table keeps its folder, and orphan removal would take the
// files of a newcomer with its old name for debris.
std::string folder_for_new_table(Catalog& catalog, const State& state, const TableName& table);

}  // namespace reble
