#pragma once

#include <map>

#include "base/files.h"
#include "iceberg/metadata.h"

// Seeds are CSV files that are models. What reads them throws Error with Exit::BadModel.
namespace reble {

struct Model;
struct Placement;

inline constexpr int64_t kMaxSeedBytes = 16 << 20;

// A column, and its type as SQL names it.
struct TypedColumn {
  std::string name;
  std::string type;
  bool is_in_dialect = false;  // The project's, which may not be DuckDB's.
};

// A file whose form is stated, so that nothing about it is left to be found out.
struct StatedCsv {
  std::vector<TypedColumn> columns;
  std::string delimiter;
  Strings nulls;
  std::string quote;  // Empty: DuckDB finds it out, as it does for dbt-duckdb.
  bool mixes_line_ends = false;
};

// What reble.yml says of one seed.
struct SeedSettings {
  std::string place;  // "reble.yml:9: seeds.tables.countries"
  Strings key;
  Fields types;  // Of the columns whose type is not left to their values.
  std::string description;
  Properties column_descriptions;
  Strings tags;
  // As the flags of `load`.
  std::optional<int64_t> header_line;
  std::string quotes;
  bool keeps_empty_rows = false;
  std::optional<StatedCsv> stated;  // In place of all the above, for dbt's.
};

struct SeedFolder {
  fs::path path;
  std::string space;                             // Empty: the default namespace.
  std::map<std::string, SeedSettings> settings;  // By bare or qualified name, in lower case.
  std::string engine_settings;                   // Those that can change how a value is read.
};

bool is_seed_file(const fs::path& path);
// `file` starts at the folder of seeds.
std::string seed_name(const fs::path& file, const SeedFolder& folder, const Placement& placement);

// A seed's counterpart of SQL, which provenance records: a line with its name, and then the file as
// UTF-8 with LF, however it was saved.
std::string seed_source(const std::string& name, std::string_view bytes);
bool is_seed_source(std::string_view text);
std::string_view csv_of(const Model& seed);

// `file` is the name for messages.
Model read_seed(std::string source, const std::string& file, const SeedFolder& folder,
                const Placement& placement);
// Every seed below the folder, in the order of their paths.
std::vector<Model> read_seeds(const SeedFolder& folder, const Placement& placement,
                              const fs::path& root);

}  // namespace reble
