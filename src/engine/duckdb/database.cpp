#include "engine/duckdb/database.h"

#include <condition_variable>
#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "engine/duckdb/file_series.h"
#include "engine/duckdb/grammar.h"
#include "engine/duckdb/optimiser_faults.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/values.h"
#include "storage/engine_files.h"

namespace reble::duck {
namespace {

constexpr auto kOwnSettings = std::to_array<std::pair<const char*, const char*>>(
    {{"autoinstall_known_extensions", "false"},
     {"errors_as_json", "true"},
     // A copy of what the operating system already caches would crowd out joins and sorts.
     {"enable_external_file_cache", "false"},
     // Without its spatial extension DuckDB knows hardly any, and an Iceberg type names its own.
     {"ignore_unknown_crs", "true"},
     // With these, models keep the meaning that they had in DuckDB 1.5.
     {"lambda_syntax", "ENABLE_SINGLE_ARROW"},
     {"error_on_division_by_zero", "false"},
     {"regex_match_operator_semantics", "full"},
     {"table_function_identifier_conversion", "ENABLE_IMPLICIT_STRING"},
     {"legacy_disable_null_type", "true"}});

// A yes costs a scan of every input, to find the file.
bool suggests_damage(const std::string& kind, const std::string& message, const Json& details) {
  // Also the kind of error(), of our own functions' errors, and of text that does not parse.
  // Only the words tell those from the Parquet reader's.
  if (kind == "Invalid Input") {
    const std::string text = lower(message);
    return text.contains("parquet") || text.contains("corrupt") || text.contains("read file");
  }
  // What the system refused, such as a write to a full disk, names its file already.
  if (kind == "IO") return !details.contains("errno");
  return !std::ranges::contains(Strings{"Binder", "Catalog", "Conversion", "Out of Memory",
                                        "Out of Range", "Parser", "Permission"},
                                kind);
}

[[noreturn]] void fail(const char* reported) {
  throw_if_interrupted();
  const std::string text = reported == nullptr ? "DuckDB gave no reason" : reported;
  // A statement that cannot be prepared has the kind of its error in front.
  const Json details =
      Json::parse(text.substr(std::min(text.find('{'), text.size())), nullptr, false);
  if (!details.is_object()) throw SqlError(text, "", std::nullopt, true);
  std::string message = details.value("exception_message", text);
  if (const auto code = parse_number<int>(details.value(kExitMember, "")))
    throw Error(static_cast<Exit>(*code), message, details.value(kHintMember, ""));
  std::string hint;
  const std::string kind = details.value("exception_type", "");
  if (kind == "Out of Memory") {
    message = split(message, '\n').front();
    hint = "raise engines.duckdb.memory_limit, or set engines.duckdb.parallel_models to 1";
  }
  // It comes as a Parser or a Binder error, with no field that marks it.
  if (message.starts_with("Max expression depth")) {
    message = "the query is nested too deeply";
    hint = "split it into several steps";
  }
  const auto position = parse_number<size_t>(details.value("position", ""));
  throw SqlError(message, hint, position, !position && suggests_damage(kind, message, details),
                 kind);
}

}  // namespace

Database::Database(const EngineOptions& options) {
  const std::jthread meanwhile(compile_grammar);
  Config config;
  duckdb_create_config(std::out_ptr(config));
  for (const auto& [key, value] : kOwnSettings) {
    if (duckdb_set_config(config.get(), key, value) != DuckDBSuccess)
      throw Error(std::format("DuckDB refused the setting {}", key));
  }
  char* problem = nullptr;
  if (duckdb_open_ext(nullptr, std::out_ptr(handle_), config.get(), &problem) != DuckDBSuccess) {
    throw Error("cannot start DuckDB: " + take_text(problem));
  }

  install_store_file_system(handle_.get(), stores_);
  install_file_series(handle_.get());

  // A read-only project can still run whatever fits in memory.
  std::error_code ignored;
  const auto spill = options.temp_directory.empty() ? std::filesystem::temp_directory_path(ignored)
                                                    : options.temp_directory;
  std::filesystem::create_directories(spill, ignored);
  // Processes that shared one folder would overwrite each other's spill files.
  apply_setting("temp_directory", spill / random_hex(12));
  apply_setting("TimeZone", "UTC");
  apply_setting("Calendar", "gregorian");
  if (!options.memory_limit.empty()) apply_setting("memory_limit", options.memory_limit);
  if (!options.file_search_path.empty())
    apply_setting("file_search_path", options.file_search_path);
  for (const auto& [key, value] : options.settings) {
    const std::string name = lower(key);
    if (name == "errors_as_json") continue;  // We could not read its errors otherwise.
    // DuckDB knows these only with an extension. The catalog's properties take their place.
    if (!name.starts_with("s3_") && (!name.starts_with("http_") || name.starts_with("http_proxy")))
      apply_setting(key, value);
  }
  Connection installer(*this);
  avoid_optimiser_faults(installer);
  functions_.install(installer.handle_.get());
  row_files_.install(installer.handle_.get());
  interrupter_ = std::jthread([this](const std::stop_token& stop) { relay_interrupts(stop); });
}

void Database::apply_setting(const std::string& key, const std::string& value) {
  const std::string assignment = std::format("{} = {}", sql::name(key), sql::text(value));
  Connection connection(*this);
  try {
    try {
      connection.rows("SET GLOBAL " + assignment);
    } catch (const SqlError&) {
      connection.rows("SET " + assignment);  // Some settings exist per connection only.
      connection_setup_.push_back("SET " + assignment);
    }
  } catch (const SqlError& error) {
    throw Error(Exit::Usage, std::format("DuckDB setting {}: {}", key, error.what()),
                "correct it under engines.duckdb in reble.yml");
  }
}

// A signal handler may only set a flag, so a thread passes it on to the running queries.
void Database::relay_interrupts(const std::stop_token& stop) {
  std::condition_variable_any pause;
  std::unique_lock lock(connections_mutex_);
  while (!stop.stop_requested()) {
    if (interrupt_requested()) std::ranges::for_each(connections_, duckdb_interrupt);
    pause.wait_for(lock, stop, std::chrono::milliseconds(50), [] { return false; });
  }
}

Connection::Connection(Database& database) : database_(database) {
  if (duckdb_connect(database.handle_.get(), std::out_ptr(handle_)) != DuckDBSuccess) {
    throw Error("cannot connect to DuckDB");
  }
  for (const std::string& statement : database.connection_setup_) rows(statement);
  const std::scoped_lock lock(database.connections_mutex_);
  database.connections_.insert(handle_.get());
}

Connection::~Connection() {
  const std::scoped_lock lock(database_.connections_mutex_);
  database_.connections_.erase(handle_.get());
}

void Connection::reach_object_stores(Storage& storage) const {
  if (EngineFiles* files = storage.engine_files())
    database_.stores_.at(files->is_second() ? 1 : 0) = files;
}

void Connection::for_each_chunk(const std::string& sql,
                                const std::function<void(duckdb_data_chunk)>& visit) {
  throw_if_interrupted();
  duckdb_result result;
  const duckdb_state state = duckdb_query(handle_.get(), sql.c_str(), &result);
  const std::unique_ptr<duckdb_result, decltype(&duckdb_destroy_result)> cleanup(
      &result, duckdb_destroy_result);
  if (state != DuckDBSuccess) fail(duckdb_result_error(&result));
  while (const Chunk chunk{duckdb_fetch_chunk(result)}) visit(chunk.get());
}

std::vector<Json> Connection::rows(const std::string& sql) {
  std::vector<Json> rows;
  for_each_chunk(sql, [&](duckdb_data_chunk chunk) {
    const size_t first = rows.size();
    const size_t count = duckdb_data_chunk_get_size(chunk);
    rows.resize(first + count, Json::array());
    for (idx_t column = 0; column < duckdb_data_chunk_get_column_count(chunk); ++column) {
      auto values = to_json_values(duckdb_data_chunk_get_vector(chunk, column), count);
      for (size_t row = 0; row < count; ++row) rows[first + row].push_back(std::move(values[row]));
    }
  });
  return rows;
}

std::string Connection::call_sql(std::shared_ptr<RowFunction> function,
                                 FunctionTable::Result result, const std::string& arguments) {
  return database_.functions_.call_sql(functions_.emplace_back(std::move(function)), result,
                                       arguments);
}

std::string Connection::call_sql(formats::RowFiles files) {
  return database_.row_files_.call_sql(
      file_groups_.emplace_back(std::make_shared<const formats::RowFiles>(std::move(files))));
}

Prepared Connection::prepare(const std::string& sql) {
  Prepared statement;
  if (duckdb_prepare(handle_.get(), sql.c_str(), std::out_ptr(statement)) != DuckDBSuccess) {
    fail(duckdb_prepare_error(statement.get()));
  }
  return statement;
}

Fields Connection::describe(const std::string& sql) {
  const Prepared statement = prepare(sql);
  if (duckdb_nparams(statement.get()) > 0) {
    throw SqlError("the query has a parameter such as ? or $1", "write its value out",
                   std::nullopt);
  }
  Fields columns;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement.get()); ++i) {
    const LogicalType type(duckdb_prepared_statement_column_logical_type(statement.get(), i));
    columns.push_back({.name = take_text(duckdb_prepared_statement_column_name(statement.get(), i)),
                       .type = to_iceberg_type(type.get())});
  }
  return columns;
}

}  // namespace reble::duck
