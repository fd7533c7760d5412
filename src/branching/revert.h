#pragma once

#include "branching/workspace.h"

namespace reble {

struct RevertOptions {
  std::string id;  // Or the start of one. Empty: the latest promote that is not reverted.
  bool keep_migrations = false;
  bool with_refreshes = false;  // First revert the later promotes in its way that changed no SQL.
  Strings discards;             // The tables that may lose rows which they remember.
};

struct Reversion {
  LoggedPromote promote;
  std::map<TableName, SnapshotId> restored;
  std::vector<TableName> kept;  // Written to while a revert that was cut off lay unfinished.
  Strings migrations;           // The versions that are rolled back.
  Strings refreshes;            // The ids of those that are reverted with it, newest first.
  Strings shortfalls;           // What could not go back once the rest had, in words.
};

// Whether the promote only brought rows up to date.
bool is_refresh(const Workspace& workspace, const std::string& id);

// Both throw Error with Exit::Blocked, and change nothing, where going back would lose later work
// or needs what has expired. For a promote that is reverted already, both do nothing.
Reversion plan_revert(const Workspace& workspace, const RevertOptions& options);
Reversion revert(const Workspace& workspace, const RevertOptions& options);

}  // namespace reble
