#pragma once

#include "migrations/draft.h"
#include "migrations/statement.h"

namespace reble {

// Throws Error, naming the statement's place and table, for a change that cannot be made.
void apply(Draft& draft, const Statement& statement);

// Its parts.
void alter_columns(Draft& draft, DraftTable& table, const Action& action);
PartitionSpec with_partition_field(const TableMetadata& table, const Schema& schema,
                                   const PartitionSpec& spec, const NamedTerm& added);
PartitionSpec without_partition_field(const DraftTable& table, const LayoutTerm& term);
void insert_rows(Draft& draft, DraftTable& table, const InsertRows& insert);
void change_rows(Draft& draft, DraftTable& table, const ChangeRows& change);
void overwrite_rows(Draft& draft, DraftTable& table, const OverwriteRows& overwrite);
void merge_rows(Draft& draft, DraftTable& table, const MergeRows& merge);
// Puts a snapshot on main; in a preview, a stand-in for it that has its parent's files.
void append_snapshot(Draft& draft, DraftTable& table, SnapshotRequest request);

}  // namespace reble
