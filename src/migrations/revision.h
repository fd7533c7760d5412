#pragma once

#include "migrations/migrator.h"

namespace reble {

struct Revision {
  std::string version;
  std::string description;
  fs::path path;
  std::string origin;  // Its name in messages.
  bool is_python = false;
  std::string text;
  std::string checksum;            // Of the text, however an editor saved it.
  bool has_upgrade_hooks = false;  // Known once it is imported.
};

struct Problem {
  std::string kind;  // For those that can be allowed, the word after --allow.
  std::string message;
  std::string hint;
};

struct RevisionFiles {
  std::vector<Revision> revisions;  // By version.
  std::vector<Problem> problems;    // Duplicate and misnamed files.
  Strings skipped;                  // Python files without a Migration class.
};

// The namespace's own folder if there is one.
fs::path revision_folder(const fs::path& folder, const std::string& space);
// "0004" for 0004_name.sql or .py, and empty for any other name.
std::string version_of(const fs::path& file);
// "2" gives "0002". Throws Error with Exit::Usage.
std::string normalize_version(std::string_view given);

// Runs no code, unless a Python file's version or description is more than a plain string.
RevisionFiles read_revisions(const Migrator& migrator);
// Imports a Python revision, and returns false if it has no Migration class.
bool import_revision(const Migrator& migrator, Revision& revision);

}  // namespace reble
