#pragma once

#include <string>
#include <vector>

#include "engine/duckdb_session.h"
#include "iceberg/layout_terms.h"
#include "iceberg/table.h"
#include "project/check.h"
#include "query/query_facts.h"

namespace reble {

// The leading "-- name: value" lines of a model file.
struct Header {
  std::string name;
  std::string kind = "table";
  Strings key;
  bool refresh_always = false;
  bool ignores_clock = false;
  std::optional<EngineKind> engine;
  // Absent: as the table already is.
  std::optional<LayoutTerms> partition_by;
  std::optional<LayoutTerms> sort_by;
  std::vector<Check> checks;

  [[nodiscard]] bool is_incremental() const { return kind == "incremental"; }
  // The entries that shape the table, as text for the fingerprint.
  [[nodiscard]] std::string shape() const;
};

// Throws Error with Exit::BadModel, naming file and line.
Header parse_header(std::string_view sql, const std::string& file);
// The same for a line that looks like an entry and would be passed over as a comment.
void refuse_header_slips(std::string_view sql, const std::string& file);

// What tells one version of a model from another.
struct ModelVersion {
  std::string fingerprint;
  // Of the exact text, so that a parser upgrade does not make an untouched file look edited.
  std::string source_hash;

  [[nodiscard]] bool same_as(const ModelVersion& other) const {
    return fingerprint == other.fingerprint || source_hash == other.source_hash;
  }
};

// A table that a query names.
struct Input {
  Strings spelling;
  TableName table;
};

struct Model {
  Header header;
  UserQuery query;
  QueryFacts facts;
  ModelVersion version;

  // Set when the model joins a Project.
  TableName table;
  std::vector<Input> inputs;
  std::vector<const Model*> parents;
  std::vector<const Model*> children;

  [[nodiscard]] const std::string& name() const { return header.name; }
  // The first line where the query has this name after FROM, for messages.
  [[nodiscard]] int line_naming(std::string_view table_name) const;
};

}  // namespace reble
