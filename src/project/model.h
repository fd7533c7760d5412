#pragma once

#include <string>
#include <vector>

#include "engine/engine_session.h"
#include "iceberg/layout_terms.h"
#include "iceberg/table.h"
#include "project/check.h"
#include "query/query_facts.h"

namespace reble {

enum class ModelKind : uint8_t {
  Table,
  View,         // Stored as a table all the same.
  Incremental,  // Likewise, and brought up to date from its inputs' changes where that is exact.
};

const char* name_of(ModelKind kind);
std::optional<ModelKind> kind_named(std::string_view name);
Strings kind_names();

// What a project says of a model, besides its query.
struct Declaration {
  std::string name;  // As its author spells it.
  ModelKind kind = ModelKind::Table;
  Strings key;
  bool refresh_always = false;
  bool ignores_clock = false;
  std::optional<EngineKind> engine;
  // Absent: as the table already is.
  std::optional<LayoutTerms> partition_by;
  std::optional<LayoutTerms> sort_by;
  std::vector<Check> checks;

  // The entries that shape the table, as text for the fingerprint.
  [[nodiscard]] std::string shape() const;
};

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

struct Model : Declaration {
  TableName table;
  UserQuery query;
  QueryFacts facts;
  ModelVersion version;

  // Set when the model joins a Project.
  std::vector<Input> inputs;
  std::vector<const Model*> parents;
  std::vector<const Model*> children;

  // The first line where the query has this name after FROM, for messages.
  [[nodiscard]] int line_naming(std::string_view table_name) const;
};

}  // namespace reble
