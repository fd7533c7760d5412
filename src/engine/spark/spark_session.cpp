#include "engine/spark/spark_session.h"

#include "base/ids.h"
#include "catalog/metadata_files.h"
#include "engine/data_writer.h"
#include "engine/dialect.h"
#include "engine/spark/spark_sql.h"

namespace reble::spark {
namespace {

constexpr const char* kQueryView = "__reble_query";

// For each wanted column, its position among Spark's. Empty if that cannot be told. The engines
// name bare expressions differently, and put the columns of a JOIN … USING in different places.
std::vector<size_t> positions_among(const Fields& own, const Fields& wanted) {
  std::vector<size_t> positions;
  for (const Field& column : wanted) {
    const Field* named = find_named(own, column.name);
    const size_t position = named != nullptr ? named - own.data() : positions.size();
    if (std::ranges::contains(positions, position)) return {};
    positions.push_back(position);
  }
  return positions;
}

// Hadoop's checksums, and the files of tasks that were lost.
void remove_strays(Storage& storage, const std::string& folder,
                   const std::set<std::string>& names) {
  try {
    for (const ListedFile& listed : storage.list(folder)) {
      if (!names.contains(split(listed.location, '/').back())) storage.remove(listed.location);
    }
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;  // Where nobody may list, they stay as orphans.
  }
}

}  // namespace

SparkSession::SparkSession(Engine& engine, Storage& storage)
    : engine_(engine),
      storage_(storage),
      cluster_(engine.shared<Cluster>()),
      number_(cluster_.take_session()) {}

SparkSession::~SparkSession() {
  try {
    // Or a later query could read a table that it was not given.
    if (!views_.empty()) cluster_.ask(number_, {{"op", "drop_views"}, {"names", views_}});
    cluster_.release_session(number_);
  } catch (const std::exception&) {
    return;  // Spark has gone, or is about to.
  }
}

const SqlFlavour& SparkSession::flavour() const { return spark_sql(); }

// Views have names of one part, so a query that has a longer one is given another.
void SparkSession::bind(const Strings& name, const Fields& columns, const std::string& select) {
  const std::string view =
      name.size() == 1 ? name[0] : std::format("__reble_input{}", bound_.size());
  cluster_.ask(number_, {{"op", "view"}, {"name", flavour().name(view)}, {"sql", select}});
  views_.push_back(view);
  bound_.push_back({name, view, columns});
}

int64_t SparkSession::bind_table(const Strings& name, const TableState& state,
                                 const Filter& /*filter*/) {
  if (state.snapshot() == nullptr) {
    bind_empty(name, state.schema().fields);
    return 0;
  }
  try {
    check_types(state.schema().fields);
    bind(name, state.schema().fields,
         "SELECT * FROM " + cluster_.table_to_read(number_, storage_, state));
  } catch (const Error& error) {
    throw error.code() == Exit::Usage ? error : error.at("table " + state.table->name.text());
  }
  return number_property(state.snapshot()->summary, "total-files-size", 0);
}

void SparkSession::bind_empty(const Strings& name, const Fields& columns) {
  check_types(columns);
  Strings nulls;
  for (const Field& column : columns)
    nulls.push_back(
        std::format("{} AS {}", flavour().cast("NULL", column.type), flavour().name(column.name)));
  bind(name, columns, std::format("SELECT {} WHERE false", join(nulls)));
}

void SparkSession::bind_written(const std::string& name, const Scan& files) {
  bind({name}, files.state.schema().fields, "SELECT * FROM " + written_);
}

Fields SparkSession::columns_on_duckdb(const UserQuery& query) {
  const std::string& dialect = engine_.options().dialect;
  const bool is_sparks_own =
      !query.source.empty() && (dialect.starts_with("spark") || dialect == "databricks");
  if (is_sparks_own || query.columns_vary) return {};
  try {
    DuckDbSession duckdb(engine_, storage_);
    for (const Bound& table : bound_) duckdb.bind_empty(table.name, table.columns);
    return duckdb.stage(query).columns;
  } catch (const Error&) {
    throw_if_interrupted();
    return {};
  }
}

// A table must not change its columns because another engine built it, so DuckDB's prevail.
Relation SparkSession::stage(const UserQuery& query) {
  origin_ = query.origin;
  Json views = Json::array();
  for (const Bound& table : bound_) views.push_back({{"name", table.name}, {"view", table.view}});
  Json staged;
  try {
    staged = cluster_.ask(
        number_, {{"op", "stage"},
                  {"name", kQueryView},
                  {"sql", query.as_written()},
                  {"dialect", query.source.empty() ? kDuckDbDialect : engine_.options().dialect},
                  {"views", views}});
  } catch (const PythonError& error) {
    if (query.explain)
      throw Error(error.code(), query.explain(std::nullopt, error.what()), error.hint());
    throw error.at(error.line() == 0 ? origin_ : std::format("{}:{}", origin_, error.line()));
  }
  const Fields own = type_from_spark(staged.at("schema")).fields;
  refuse_untested(engine_, staged.at("untested"), "Spark", origin_);
  const Fields usual = columns_on_duckdb(query);
  if (!usual.empty() && usual.size() != own.size()) {
    throw Error(Exit::BadModel,
                std::format("{}: cannot be translated for Spark, where it has {} and not {}",
                            origin_, counted(std::ssize(own), "column"), usual.size()),
                "name its columns in place of *, or add '-- engine: duckdb'");
  }
  const std::vector<size_t> positions = positions_among(own, usual);
  if (positions.empty()) return {kQueryView, own};
  Strings values;
  for (const size_t position : positions)
    values.push_back(std::format("c{} AS c{}", position, values.size()));
  return {std::format("(SELECT {} FROM {})", join(values), kQueryView), usual};
}

std::vector<Json> SparkSession::rows(const std::string& sql) {
  try {
    return cluster_.rows(number_, sql);
  } catch (const Error& error) {
    throw error.at(origin_);
  }
}

void SparkSession::keep(const std::string& name, const std::string& select, size_t /*width*/) {
  cluster_.ask(number_, {{"op", "view"}, {"name", name}, {"sql", select}});
  views_.push_back(name);
  rows("CACHE LAZY TABLE " + name);
}

std::vector<DataFile> SparkSession::files_committed_in(const std::string& scratch) {
  constexpr const char* kSharedStorageHint =
      "keep the tables in storage that this machine and the cluster share";
  // Spark is asked for the file's name, since S3 Tables refuses a listing.
  const Json location = rows(std::format(
      "SELECT max(file) FROM {}.metadata_log_entries WHERE latest_snapshot_id IS NOT NULL",
      written_))[0][0];
  TableMetadata table;
  try {
    if (location.is_string()) table = read_table(storage_, {}, location)->metadata;
  } catch (const Error& error) {
    throw Error(error.code(), error.what(), kSharedStorageHint);
  }
  const Snapshot* snapshot = table.snapshot(table.head(kMain));
  if (snapshot == nullptr)
    throw Error(Exit::Usage,
                std::format("Spark's list of the files that it wrote is not in {}", scratch),
                kSharedStorageHint);
  std::vector<DataFile> files;
  for (ManifestEntry& entry : live_entries(storage_, table, *snapshot))
    files.push_back(std::move(entry.file));
  return files;
}

std::vector<DataFile> SparkSession::write(const Relation& source, const WriteTarget& target) {
  check_writable(target);
  check_types(target.schema.fields);
  const std::string folder = std::format("{}/{}", target.table.data_folder(), random_uuid());
  try {
    const Cluster::Output output = cluster_.table_to_write(number_, storage_, target, folder);
    Strings values;
    for (const Field& column : target.schema.fields)
      values.push_back(flavour().cast(std::format("c{}", values.size()), column.type));
    rows(std::format("INSERT INTO {} SELECT {} FROM {}", output.table, join(values), source.from));
    written_ = output.table;
    std::vector<DataFile> files = files_committed_in(output.scratch);
    std::set<std::string> names;
    for (DataFile& file : files) {
      if (!target.order.fields.empty()) file.sort_order_id = target.order.id;
      storage_.make_durable(file.path);
      names.insert(split(file.path, '/').back());
    }
    remove_strays(storage_, folder, names);
    return files;
  } catch (...) {
    const Uninterruptible until_done;
    storage_.remove_folder(folder);
    throw;
  }
}

}  // namespace reble::spark
