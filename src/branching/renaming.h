#pragma once

#include "branching/workspace.h"

// Until its promote, a renamed model is built in the table that it has had all along.
namespace reble {

// Points each renamed model of the workspace's project at that table. Throws Error with
// Exit::BadModel for a `renamed_from` entry that cannot be followed.
void follow_renames(const Workspace& workspace, Project& project);

// The model under the name by which git's history knows it.
Model before_rename(const Workspace& workspace, const Model& model);

// Why the table cannot take that name, as far as can be told without trying; else empty.
std::string obstacle_to_rename(const Workspace& workspace, const TableName& from,
                               const TableName& to);
Error cannot_rename(const TableName& from, const TableName& to, const std::string& why);
// Drops the empty table that a run made under that name, and that no branch uses.
void clear_name(const Workspace& workspace, const TableName& name);

}  // namespace reble
