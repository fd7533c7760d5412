#include "engine/duckdb_session.h"

#include <cstring>
#include <format>

#include "base/ids.h"
#include "engine/data_writer.h"
#include "engine/dialect.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/optimiser_faults.h"
#include "engine/duckdb/scan_sql.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"
#include "engine/duckdb/wide_rows.h"
#include "engine/syntax.h"

namespace reble {

namespace {

struct RowCounter : duck::RowFunction {
  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override {
    tally.rows += static_cast<int64_t>(rows);
    if (tally.rows > tally.limit) throw Error("there are more rows than were expected");
    std::memcpy(duckdb_vector_get_data(result), duckdb_vector_get_data(arguments[0]),
                rows * sizeof(bool));
  }

  RowTally tally;
};

// Our own casts know the query's columns only as c0, c1, …
Error with_column_name(const Error& error, const Fields& columns) {
  const std::string message = error.what();
  constexpr std::string_view marker = " when casting from source column c";
  const size_t at = message.rfind(marker);
  const auto index = at == std::string::npos
                         ? std::nullopt
                         : parse_number<size_t>(message.substr(at + marker.size()));
  if (!index || *index >= columns.size()) return error;
  return Error(std::format("column {}: {}", columns[*index].name, message.substr(0, at)),
               error.hint());
}

// A position in the translation would mean nothing in the user's file.
Error in_translation(const Error& error, const UserQuery& query) {
  const std::string message = error.what();
  if (!message.contains("Function with name") && !message.contains("Type with name"))
    return error.at(query.origin + ", as translated for DuckDB");
  return {Exit::BadModel,
          std::format("{}: cannot be translated for DuckDB: {}", query.origin,
                      split(message, '\n').front()),
          kUntranslatableHint};
}

// SQL of ours has no error to show, so DuckDB need not bind it before it is read.
void create_scan_view(DuckDbSession& session, const Strings& name, const std::string& select) {
  if (name.size() > 1) {
    session.create_view(name, select);
    return;
  }
  session.connection().rows(std::format("CREATE OR REPLACE TEMP VIEW {} WITH (DEFER_BINDING) AS {}",
                                        sql::name(name.front()), select));
}

}  // namespace

DuckDbSession::DuckDbSession(Engine& engine, Storage& storage)
    : engine_(engine),
      storage_(storage),
      attach_lock_(engine.database().attach_mutex(), std::defer_lock),
      connection_(std::make_unique<duck::Connection>(engine.database())) {}

DuckDbSession::~DuckDbSession() {
  try {
    if (!attached_.empty()) connection_->rows("USE memory");
    for (const std::string& database : attached_)
      connection_->rows("DETACH " + sql::name(database));
  } catch (const std::exception&) {
    return;  // Only an interrupt gets here, and the engine closes next.
  }
}

void DuckDbSession::attach(const std::string& database) {
  if (std::ranges::contains(attached_, lower(database))) return;
  connection_->rows(std::format("ATTACH ':memory:' AS {}", sql::name(database)));
  attached_.push_back(lower(database));
}

void DuckDbSession::create_view(const Strings& name, const std::string& select) {
  const std::string view = sql::name(name.back());
  if (name.size() == 1) {
    connection_->rows(std::format("CREATE OR REPLACE TEMP VIEW {} AS {}", view, select));
    return;
  }
  // Temporary views cannot have a schema, so qualified names live in a database of their own.
  if (name.size() == 2 && own_database_.empty()) {
    own_database_ = "session_" + random_hex(12);
    attach(own_database_);
    connection_->rows("USE " + own_database_);
  } else if (name.size() == 3) {
    if (!attach_lock_) attach_lock_.lock();
    attach(name[0]);
  }
  const std::string schema =
      std::format("{}.{}", sql::name(name.size() == 2 ? own_database_ : name[0]),
                  sql::name(name[name.size() - 2]));
  connection_->rows(
      std::format("CREATE SCHEMA IF NOT EXISTS {0}; CREATE OR REPLACE VIEW {0}.{1} AS {2}", schema,
                  view, select));
}

void DuckDbSession::bind(const Strings& name, const Scan& scan, std::string_view file_column) {
  bind_union(name, {&scan, 1}, file_column);
}

void DuckDbSession::bind_union(const Strings& name, std::span<const Scan> scans,
                               std::string_view file_column) {
  Strings parts;
  for (const Scan& scan : scans) {
    parts.push_back(duck::scan_sql(*connection_, storage_, scan, file_column));
    for (const ScanTask& task : scan.tasks)
      data_paths_.push_back(duck::engine_path(*connection_, storage_, task.file.path));
  }
  create_scan_view(*this, name, join(parts, " UNION ALL "));
}

void DuckDbSession::bind_from(Storage& storage, const Strings& name, const Scan& scan) {
  for (const ScanTask& task : scan.tasks)
    data_paths_.push_back(duck::engine_path(*connection_, storage, task.file.path));
  create_scan_view(*this, name, duck::scan_sql(*connection_, storage, scan, {}));
}

// Pruning assumes that comparisons mean what they do by default.
Filter DuckDbSession::pruning(const Filter& filter) const {
  return engine_.options().settings_that_shape_rows().empty() ? filter : Filter();
}

int64_t DuckDbSession::bind_table(const Strings& name, const TableState& state,
                                  const Filter& filter) {
  const Scan scan = plan_scan(storage_, state, pruning(filter));
  bind(name, scan);
  return scan.bytes();
}

void DuckDbSession::bind_empty(const Strings& name, const Fields& columns) {
  create_scan_view(*this, name, duck::empty_sql(columns));
}

void DuckDbSession::compare_exactly() {
  if (!engine_.options().settings_that_shape_rows().empty())
    connection_->rows("SET SESSION default_collation = ''; SET SESSION default_order = 'ASC'");
}

void DuckDbSession::confine() {
  is_confined_ = true;
  // DuckDB copies these from the environment, where a query could read them.
  for (const Json& setting : connection_->rows(
           "SELECT name FROM duckdb_settings() WHERE value <> '' AND name LIKE 'http_proxy%'"))
    connection_->rows(std::format("SET GLOBAL {} = ''", setting[0].get<std::string>()));
  Strings allowed;
  for (const std::string& path : data_paths_)
    allowed.insert(allowed.end(), {sql::text(path), sql::path(path)});
  connection_->rows(
      std::format("SET allowed_paths = CAST([{}] AS VARCHAR[]); "
                  "SET autoload_known_extensions = false; "
                  "SET enable_external_access = false",
                  join(allowed)));
}

template <typename Work>
auto DuckDbSession::locating_errors(size_t query_offset, Work work) {
  try {
    return work();
  } catch (const duck::SqlError& error) {
    if (staged_.origin.empty()) throw;
    // A translation raises this where only the types or the rows show a difference.
    if (std::string_view(error.what()).contains(" would not give the same values there")) {
      throw Error(Exit::BadModel,
                  std::format("{}: cannot be translated for DuckDB: {}", staged_.origin,
                              split(error.what(), '\n').front()),
                  kUntranslatableHint);
    }
    const size_t position = error.position().value_or(SIZE_MAX) - query_offset;
    if (staged_.explain) {
      const auto offset = position > staged_.sql.size() ? std::nullopt : std::optional(position);
      throw Error(staged_.explain(
                      offset, with_column_name(error, offset ? Fields() : staged_columns_).what()),
                  error.hint());
    }
    if (position > staged_.sql.size())
      throw with_column_name(error, staged_columns_).at(staged_.origin);
    if (!staged_.source.empty()) throw in_translation(error, staged_);
    throw Error(locate(staged_.origin, staged_.sql, position, error.what()), error.hint());
  }
}

Relation DuckDbSession::stage(const UserQuery& query) {
  if (!query.obstacle.empty())
    throw Error(Exit::BadModel, query.obstacle, kUntranslatableHint).at(query.origin);
  refuse_untested(engine_,
                  query.source.empty() ? untested_in_conditions(query.sql) : query.untested,
                  "DuckDB", query.origin);
  staged_ = query;
  for (const std::string& option : query.options)
    rows((option.starts_with("variable ") ? "SET " : "SET SESSION ") + option);
  // A query may also read files of its own there.
  if (!is_confined_ && query.sql.contains("://")) connection_->reach_object_stores(storage_);
  duck::avoid_optimiser_faults(*connection_, query.sql);
  Relation relation;
  if (query.columns_vary) {
    // DuckDB allows such a PIVOT in neither a view nor a prepared statement.
    const std::string prefix = "CREATE OR REPLACE TEMP TABLE __reble_pivot AS ";
    locating_errors(prefix.size(), [&] { return connection_->rows(prefix + query.sql); });
    relation = {"__reble_pivot", connection_->describe("FROM __reble_pivot")};
  } else {
    relation = {std::format("query({})", sql::text(query.to_run())),
                locating_errors(0, [&] { return connection_->describe(query.sql); })};
    if (!query.guarded.empty() && describe(query.guarded).size() != relation.columns.size())
      throw Error(Exit::BadModel, "its COLUMNS pattern cannot follow an ASOF JOIN with USING",
                  "write that join with ON")
          .at(query.origin);
  }
  staged_columns_ = relation.columns;
  relation.from += std::format(" AS q({})", sql::numbered("c", relation.columns.size()));
  return relation;
}

std::vector<Json> DuckDbSession::rows(const std::string& sql) {
  // The padding puts every position in our own SQL past the end of the user's.
  const std::string padding(staged_.sql.size() + 1, ' ');
  return locating_errors(0, [&] {
    std::vector<Json> result;
    duck::naming_damaged_file(*connection_, data_paths_,
                              [&] { result = connection_->rows(padding + sql); });
    return result;
  });
}

void DuckDbSession::keep(const std::string& name, const std::string& select, size_t width) {
  if (width > duck::kWidestPlainTable) {
    duck::keep_packed(*this, name, select);
  } else {
    rows(std::format("CREATE OR REPLACE TEMP TABLE {} AS {}", name, select));
  }
}

std::shared_ptr<RowTally> DuckDbSession::tally(const std::string& condition, int64_t limit) {
  const auto counter = std::make_shared<RowCounter>();
  counter->tally.limit = limit;
  counter->tally.condition =
      connection_->call_sql(counter, duck::FunctionTable::Result::Boolean, condition);
  return {counter, &counter->tally};
}

std::vector<DataFile> DuckDbSession::write(const Relation& source, const WriteTarget& target) {
  return write_data_files(*this, source, target);
}

const SqlFlavour& DuckDbSession::flavour() const {
  static constexpr SqlFlavour duckdb{
      .name = sql::name,
      .text = sql::text,
      .type = sql::type,
      .try_cast =
          [](const std::string& value, const Type& /*from*/, const Type& to) {
            return std::format("TRY_CAST({} AS {})", value, sql::type(to));
          },
      .make_struct = "struct_pack({0})",
      .struct_member = "{0} := {1}",
      .field = "struct_extract({0}, {1})",
      .transform = "list_transform({0}, lambda {1}: {2})",
      .sort = "list_sort({0})",
      .is_finite = "isfinite({0})",
      .day_number = "{0} - DATE '1970-01-01'",
      .rounded_sum = "CAST(format('{{:.12g}}', fsum({0})) AS DOUBLE)",
      .repeat_row = "unnest(range({0}))",
      .keeps_row_ids = true,
      .has_arg_min_null = true};
  return duckdb;
}

Fields DuckDbSession::describe(const std::string& sql) { return connection_->describe(sql); }

}  // namespace reble
