#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "engine/engine_session.h"
#include "iceberg/layout_terms.h"
#include "iceberg/table.h"
#include "project/check.h"
#include "project/increment_use.h"
#include "project/intervals.h"
#include "project/seed.h"
#include "project/step_rule.h"
#include "query/definitions.h"
#include "query/query_facts.h"

namespace reble {

enum class ModelKind : uint8_t {
  Table,
  View,         // Stored as a table all the same.
  Incremental,  // Likewise, with a unique key, and an increment wherever one is possible.
  Seed,         // A CSV file. No header can name this kind.
  Inline,       // Never stored: its readers include its query.
  // These have memory: their rows cannot be computed again, so a build takes a step from the last.
  History,
  Append,
  Merge,
  ByTime,
};

inline bool has_memory(ModelKind kind) { return kind >= ModelKind::History; }

// The columns that a history adds to its query's.
inline constexpr const char* kValidFrom = "valid_from";
inline constexpr const char* kValidTo = "valid_to";

// Every snapshot records the descriptions, and AWS Glue takes no longer one for a table.
inline constexpr size_t kMaxDescriptionBytes = 2000;

// Every reader of a table loads its metadata, so generated SQL of any length cannot go there.
inline constexpr size_t kMaxRecordedSql = 100'000;

// How a model of the kind by_time cuts time into intervals.
struct TimeAxis {
  std::string column;
  TimeUnit unit = TimeUnit::Day;
  int64_t start_ms = 0;
  int64_t lookback = 0;             // How many finished intervals each step computes again.
  int64_t batch = 1;                // How many intervals one commit takes.
  bool has_query_for_each = false;  // Otherwise one query gives the whole batch.
};

const char* name_of(ModelKind kind);
std::optional<ModelKind> kind_named(std::string_view name);
Strings kind_names();

// What a project says of a model, besides its query.
struct Declaration {
  // As its author spells it. In a project it has its namespace, unless that is the default one.
  std::string name;
  ModelKind kind = ModelKind::Table;
  Strings key;
  bool refresh_always = false;
  bool ignores_clock = false;
  std::optional<EngineKind> engine;
  // Absent: as the table already is.
  std::optional<LayoutTerms> partition_by;
  std::optional<LayoutTerms> sort_by;
  std::vector<Check> checks;

  // These shape no row, so they are not in the fingerprint.
  std::string description;
  Properties column_descriptions;
  Strings tags;
  std::optional<IncrementUse> incremental;
  std::optional<double> diff_tolerance;
  Strings diff_ignored;
  Strings likely_key;  // For the diff alone, and only if the table has these columns.

  std::string renamed_from;  // As its author spells it.
  int renamed_from_line = 0;

  // What tells a history that a row has changed. With neither, any column does.
  std::string updated_at;
  Strings tracked;
  std::optional<TimeAxis> time;

  std::optional<StepRule> step;
  // If any: exactly the columns that the query must give, in the order in which they are stored.
  std::vector<TypedColumn> contract;
  std::string further_shape;  // Those two and the like as text, from a loader that has them.

  SeedSettings seed;
  int name_line = 1;

  // The columns that tell its table's rows apart; none if nothing is known to.
  [[nodiscard]] Strings row_key() const;

  // The entries that shape the table, as text for the fingerprint.
  [[nodiscard]] std::string shape() const;
};

// What tells one version of a model from another.
struct ModelVersion {
  std::string fingerprint;
  // Of the exact text, so that a parser upgrade does not make an untouched file look edited.
  std::string source_hash;
  // Where only a compiler can tell the version of a past commit: each source file's digest.
  Properties ingredients;

  [[nodiscard]] bool same_as(const ModelVersion& other) const {
    return fingerprint == other.fingerprint || source_hash == other.source_hash;
  }
};

// A table that a query names.
struct Input {
  Strings spelling;
  TableName table;

  // For messages: with its namespace where the query has that.
  [[nodiscard]] std::string label() const {
    return spelling.size() == 1 ? table.name : table.text();
  }
};

struct Model : Declaration {
  TableName table;
  UserQuery query;
  QueryFacts facts;
  ModelVersion version;
  // For a model of another time: what its bare names meant then, by those names in lower case.
  std::map<std::string, TableName> bare_names;
  // The macros, variables and inline models that are written out in `query`, and if there are any,
  // the text without that. From dbt, it is the compiled text without the environment's values.
  DefinitionList uses;
  std::string unexpanded;

  // A model that dbt compiled has this, as what a build records in place of its text.
  std::string record;
  bool has_typed_vars = false;
  std::optional<Error> refusal;  // Why it cannot be built, which stops no other model.
  Strings passed_over;           // What dbt would also do, which changes no row.

  // Gives its query and its step, where those are known only once its parents are built. Until then
  // `facts` say what it may read, and any input but a parent may turn out not to exist.
  std::function<Model(const AskWarehouse&)> render;
  std::optional<FoundFacts> found;  // Set on such a model once it is rendered, or as it last was.

  // Set for a renamed model until its promote. `table` then still has the old name.
  std::optional<TableName> moves_to;

  // Set when the model joins a Project.
  Strings spelling;  // The shortest by which a query can name it.
  std::vector<Input> inputs;
  std::vector<Strings> own_spellings;  // Where it reads its own table, which is no input.
  std::vector<const Model*> parents;
  std::vector<const Model*> children;

  [[nodiscard]] bool is_from_dbt() const { return !record.empty(); }
  // As its file has it.
  [[nodiscard]] const std::string& text() const {
    return unexpanded.empty() ? query.as_written() : unexpanded;
  }
  // With all that it uses, for GitBaseline::read_earlier.
  [[nodiscard]] std::string sql_to_record() const;
  // "file:line" of the first place that names the table, which may lie in what the model uses.
  [[nodiscard]] std::string place_naming(std::string_view table_name, bool is_bare = false) const;
  // The first line where the query has this name after FROM, for messages.
  [[nodiscard]] int line_naming(std::string_view table_name, bool is_bare = false) const;
};

}  // namespace reble
