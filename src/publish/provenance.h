#pragma once

#include <map>
#include <optional>

#include "iceberg/table.h"
#include "project/model.h"
#include "publish/descriptions.h"
#include "publish/memory_record.h"
#include "storage/storage.h"

namespace reble {

// On a placeholder whose table we made, as opposed to one that a user made and left empty.
inline constexpr const char* kCreatedTableKey = "reble.created_table";

// On a snapshot that has the rows of an earlier one: that one's rows_version.
inline constexpr const char* kSameRowsKey = "reble.same_rows_as";

// What a model read of one input. Clocks play no part in it.
struct InputVersion {
  std::string uuid;
  int64_t rows = 0;     // See rows_version.
  std::string columns;  // A hash of the names, ids and types of the columns read.

  bool operator==(const InputVersion&) const = default;
};

// Rows of a part of a model's query, such as its totals, from which the next increment starts.
// They hold for the inputs that their build records, and may be lost.
struct KeptRows {
  std::string id;
  int64_t rows = 0;
  std::string path;  // Empty if there are none, or too many.
  int64_t bytes = 0;
};

// Whether a build changed its base's descriptions, and whether it did anything else.
enum class Describes : uint8_t { No, Also, Only };

// How a snapshot was made. Stored in its summary, and mirrored in the table's properties.
struct Provenance {
  std::string model;
  ModelVersion version;
  std::string branch;
  std::string run_id;
  std::string changeset;
  std::string base;  // The base_token of the state that it was built on.
  std::map<std::string, InputVersion> inputs;
  Properties files;  // The version of each that the query names; see FileVersions.
  std::string day;   // What current_date gave, if the query reads the clock.
  int spec_id = 0;
  int sort_order_id = 0;
  std::string author;
  std::string commit;
  std::string promote;  // The id that the branch's promote has, or will have.
  std::string engine;   // Empty for DuckDB.
  std::string sql;      // Left out where the table has this text already; see recorded_sql.
  StepOrder order;
  std::optional<MemoryRecord> memory;
  std::optional<FoundFacts> found;
  std::vector<KeptRows> kept;
  std::string project;  // Its default namespace. Empty in what version 1.0.0 built.
  Descriptions descriptions;
  Describes describes = Describes::No;
  bool is_reshaped = false;  // Its rows were built before someone changed the columns or layout.

  [[nodiscard]] Properties to_summary() const;
  // What it read under that name, or of the table with that UUID under another. Null if nothing.
  [[nodiscard]] const InputVersion* read_of(const TableName& name, const std::string& uuid) const;
};

// Names a table's rows: the nearest snapshot that did more than rearrange them. 0: it has none.
int64_t rows_version(const TableState& state);
// The table at that rows_version, under the later state's schema. Empty if it has expired.
std::optional<TableState> state_with_rows(const TableState& later, int64_t rows);
Fields columns_read(const TableState& state, const QueryFacts& reader);
InputVersion input_version(const TableState& state, const QueryFacts& reader);

// Whether this is the empty first snapshot that holds a new model's place on main.
bool is_placeholder(const Snapshot& snapshot);
Properties placeholder_summary(const Provenance& provenance);
// The files that it names beside its manifests.
std::vector<SizedFile> kept_files(const Snapshot& snapshot);
// Whether this program wrote the snapshot, as opposed to any other tool, the Python one included.
bool is_ours(const Snapshot& snapshot);
// Of the snapshot that wrote the state's rows: our entries in its summary, and its schema.
Properties own_summary(const TableState& state);
std::optional<int> schema_written(const TableState& state);

// What a compaction of the state records, so that nothing looks changed once its parent has
// expired.
Properties compaction_summary(const TableState& state);

// Empty when the table was never built, or another tool wrote these rows.
std::optional<Provenance> provenance_of(const TableState& state);
// What was last promoted to main, even if its snapshot has expired or was written over.
std::optional<Provenance> last_promoted(const TableMetadata& table,
                                        const std::string& base = kMain);

// Of the last build that the state's rows go back to, even if another tool has written since.
std::optional<Provenance> last_build(const TableState& state, const std::string& base);

// The promote that last changed a table's SQL, which later refreshes would otherwise hide.
struct LastEdit {
  std::string run_id;
  std::string changeset;
  std::string author;
  std::string replaced_sql;  // Empty for a new model, and where it is not known.
};

std::optional<LastEdit> last_edit(const TableMetadata& table, const std::string& base);

// What the bare names in a query meant when it made this build of the table; see Model::bare_names.
std::map<std::string, TableName> bare_names_in(const Provenance& build, const TableName& table,
                                               const QueryFacts& query);

// The text with this hash, from the mirror or any snapshot. Empty if it has expired.
std::string recorded_sql(const TableMetadata& table, const std::string& source_hash);

// Whether main once had this version of its model, and has moved on.
bool is_superseded(const TableMetadata& table, const ModelVersion& version,
                   const std::string& base = kMain);
// The same for these versions of the files that it reads.
bool are_superseded(const TableMetadata& table, const Properties& files, const std::string& base);
// And for descriptions.
bool are_superseded(const TableMetadata& table, const Descriptions& descriptions,
                    const std::string& base);
// The project, by its default namespace, that wrote a snapshot of the table. Empty if none did.
std::optional<std::string> project_behind(const Snapshot& snapshot, const TableName& table);
// The one that last published the table, or else made it.
std::optional<std::string> owner_of(const Table& table, const std::string& base);
// Whether a model of this table's name has made it, in this program or in the Python one.
bool was_made_by_model(const TableState& state, const std::string& base);
// Whether it has rows, and no model has ever built any of them.
bool has_rows_of_no_model(const TableState& state, const std::string& base);
// The properties that hold the history of a base other than main.
Strings history_keys(const std::string& base);
// The table properties to set when `built` becomes main in place of the version `replaced`.
Properties promoted_properties(const TableMetadata& table, const Snapshot& built,
                               const std::optional<ModelVersion>& replaced,
                               const std::string& base = kMain);

}  // namespace reble
