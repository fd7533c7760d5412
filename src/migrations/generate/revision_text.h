#pragma once

#include "base/files.h"
#include "migrations/generate/autogenerate.h"

// The text of a new revision. Without edits, it is a skeleton that fails until it is filled in.
namespace reble {

using Edits = std::optional<std::vector<Edit>>;

std::string sql_revision(const std::string& description, const Edits& edits);

struct PythonRevision {
  std::string upgrade;  // The methods' bodies.
  std::string downgrade;
  std::string file;
};

// Edits in the form in which iceberg_ops.autogen has them. Null stands for no edits.
Json python_ops(const Edits& edits);
PythonRevision python_revision(const std::string& version, const std::string& description,
                               const Json& ops);

struct NewRevision {
  std::string version;
  fs::path path;
};

// Writes it under the next free number, making the folder if need be.
NewRevision write_revision(const fs::path& folder, const std::string& space,
                           const std::string& message, bool in_python, const Edits& edits);

}  // namespace reble
