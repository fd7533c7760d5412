#include "dbt/entry_reader.h"

#include <cstring>
#include <format>

#include "base/ids.h"
#include "dbt/environment_values.h"
#include "dbt/source_lines.h"
#include "dbt/step_entries.h"
#include "engine/syntax.h"
#include "project/cache_file.h"
#include "project/project_query.h"
#include "project/recorded_model.h"

namespace reble {
namespace {

// A build records no longer text, and without the rest no checkout could be told to lack it.
constexpr size_t kMaxRecordedText = 60'000;
constexpr const char* kCompiledLines = "compiled";
constexpr int64_t kIntervalsInCommit = 32;

// Besides its SQL, these are all that shapes a model's table.
constexpr std::array kShapingMembers{"kind",     "step",    "snapshot", "time", "partition_by",
                                     "contract", "options", "seed",     "late"};
constexpr std::array kOtherRecordedMembers{"table", "file", "reads", "ingredients", "environment"};

// What the worker gives dbt as the ends of a batch.
constexpr std::array kBatchEnds{std::pair{"'1111-11-11 00:00:00+00:00'", "getvariable('start')"},
                                std::pair{"'2222-02-22 00:00:00+00:00'", "getvariable('end')"}};

template <size_t kCount>
void copy_members(const Json& from, const std::array<const char*, kCount>& names, Json& to) {
  for (const char* name : names) {
    if (from.contains(name)) to[name] = from.at(name);
  }
}

std::vector<TypedColumn> typed_columns(const Json& columns) {
  std::vector<TypedColumn> typed;
  for (const Json& column : columns) {
    const bool is_in_dialect = column.contains("type");
    typed.push_back(
        {column.at("name"), column.at(is_in_dialect ? "type" : "duckdb_type"), is_in_dialect});
  }
  return typed;
}

std::string place_in_files(const fs::path& root, const Strings& files, std::string_view sql,
                           int line) {
  const SourceLine source = source_of(root, files, sql, line);
  return std::format("{}:{}", source.file, source.line);
}

// "compiled:12: …" with the user's file and line in its place.
std::string with_users_line(const std::string& message, const fs::path& root, const Strings& files,
                            std::string_view sql) {
  const std::string start = std::format("{}:", kCompiledLines);
  if (!message.starts_with(start)) return std::format("{}: {}", files[0], message);
  const size_t end = message.find(':', start.size());
  const auto line = parse_number<int>(message.substr(start.size(), end - start.size()));
  return line ? place_in_files(root, files, sql, *line) + message.substr(end)
              : files[0] + message.substr(start.size() - 1);
}

}  // namespace

class DbtEntryReader::Reading {
 public:
  Reading(DbtEntryReader& reader, const Json& entry, const Strings& inlined)
      : reader_(reader), entry_(entry), files_{entry.at("file").get<std::string>()} {
    files_.append_range(inlined);
  }

  Model read() {
    const std::string& sql = entry_.at("sql").get_ref<const std::string&>();
    model_.kind = kind_named(entry_.at("kind").get<std::string>()).value();
    model_.query.origin = files_[0];
    try {
      if (entry_.contains("refusal")) throw Error(entry_.at("refusal").get<std::string>());
      read_config();
      if (model_.kind == ModelKind::Seed) {
        read_seed(sql);
      } else if (entry_.contains("late")) {
        leave_unknown(sql, "its SQL is known only when it is built");
      } else {
        read_queries(sql);
      }
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted || error.code() == Exit::Usage) throw;
      refuse(error, sql);
    }
    if (!model_.query.options.empty() || model_.step) model_.engine = EngineKind::DuckDb;
    note_version(sql);
    note_record(sql);
    return std::move(model_);
  }

 private:
  [[nodiscard]] Engine& engine() const { return reader_.engine_; }

  void read_config() {
    model_.query.options = entry_.value("options", Strings());
    model_.contract = typed_columns(member(entry_, "contract"));
    if (entry_.contains("partition_by"))
      model_.partition_by = parse_layout_terms(entry_.at("partition_by").get<std::string>(), false);
    if (entry_.contains("step")) model_.step = read_step_rule(engine(), entry_);
    if (const Json& time = member(entry_, "time"); !time.is_null()) {
      const TimeUnit unit = unit_named(time.at("unit").get<std::string>()).value();
      model_.time = {.column = time.at("column"),
                     .unit = unit,
                     .start_ms = interval_start(
                         unit, parse_period(time.at("start").get<std::string>()).from_ms),
                     .lookback = time.at("lookback"),
                     .batch = kIntervalsInCommit,
                     .has_query_for_each = true};
    }
  }

  void read_seed(const std::string& csv) {
    const Json& seed = entry_.at("seed");
    model_.engine = EngineKind::DuckDb;
    model_.seed.stated = {typed_columns(seed.at("columns")), seed.at("delimiter"), seed.at("nulls"),
                          seed.at("quote"), seed.contains("mixes_line_ends")};
    model_.query.source = seed_source(entry_.at("table").at(1), csv);
    model_.query.obstacle = "it is a seed, and has no query";
  }

  // It may read any column of the tables that it names, and of those that its macros ask about.
  void leave_unknown(const std::string& text, const std::string& why) {
    model_.query = {
        .origin = files_[0], .source = text, .obstacle = why, .options = model_.query.options};
    model_.facts = {.reads_any_column = true, .minds_order = true};
    for (const Json& table : member(entry_, "reads")) add_table(table);
    for (const Json& sql : member(entry_, "asks")) {
      try {
        for (const Strings& table : reader_.facts_of(sql, kCompiledLines).tables) add_table(table);
      } catch (const Error& error) {
        // The query was made from blank answers.
        if (error.code() != Exit::BadModel) throw;
      }
    }
    if (model_.kind != ModelKind::Append && model_.kind != ModelKind::Merge)
      std::erase_if(model_.facts.tables, [&](const Strings& table) { return is_own(table); });
  }

  void add_table(const Strings& table) {
    if (!std::ranges::contains(model_.facts.tables, table)) model_.facts.tables.push_back(table);
  }

  [[nodiscard]] bool is_own(const Strings& table) const {
    return table.size() > 1 && same_name(join(table | std::views::drop(table.size() - 2), "."),
                                         table_in(entry_.at("table")).text());
  }

  void refuse(const Error& error, const std::string& sql) {
    const bool is_placed =
        entry_.contains("refusal") || std::ranges::any_of(files_, [&](const std::string& file) {
          return std::string_view(error.what()).starts_with(file);
        });
    model_.refusal =
        Error(Exit::BadModel, error.what(), error.hint()).at(is_placed ? "" : files_[0]);
    const std::vector<Strings> known = std::move(model_.facts.tables);
    leave_unknown(sql, model_.refusal->what());
    for (const Strings& table : known) {
      if (!is_own(table)) add_table(table);
    }
  }

  std::pair<UserQuery, QueryFacts> read_query(const std::string& sql) {
    const fs::path& root = engine().options().file_search_path;
    QueryFacts facts;
    try {
      facts = reader_.facts_of(sql, kCompiledLines);
    } catch (const Error& error) {
      if (error.code() != Exit::BadModel) throw;
      throw Error(error.code(), with_users_line(error.what(), root, files_, sql));
    }
    UserQuery query = query_of(sql, files_[0], facts);
    query.options = model_.query.options;
    if (model_.time) put_batch_ends(query, facts);
    if (query.source.empty())
      query.explain = [root, files = files_, text = query.sql](std::optional<size_t> offset,
                                                               std::string_view problem) {
        return with_users_line(
            offset ? locate(kCompiledLines, text, *offset, problem) : std::string(problem), root,
            files, text);
      };
    return {std::move(query), std::move(facts)};
  }

  void put_batch_ends(UserQuery& query, QueryFacts& facts) const {
    for (const auto& [literal, variable] : kBatchEnds) {
      query.sql = replace_all(query.sql, literal, variable);
      query.guarded = replace_all(query.guarded, literal, variable);
      if (query.sql.contains(std::string_view(literal).substr(1, std::strlen("1111-11-11"))))
        throw Error("the ends of a batch cannot be translated for DuckDB");
    }
    facts.filters.clear();
  }

  void add_facts(const QueryFacts& more) {
    QueryFacts& facts = model_.facts;
    for (const Strings& table : more.tables) add_table(table);
    facts.names.insert_range(more.names);
    facts.reads_any_column |= more.reads_any_column;
    facts.names_suffice = false;
    facts.minds_order |= more.minds_order;
    facts.shape += more.shape;
    FoundFacts found;
    found.add(more);
    found.add_to(facts);
  }

  void read_queries(const std::string& sql) {
    std::tie(model_.query, model_.facts) = read_query(sql);
    if (entry_.contains("first_sql")) {
      const auto [query, facts] = read_query(entry_.at("first_sql"));
      model_.step.value().first_query = query;
      add_facts(facts);
    }
    if (model_.step && !model_.step->match.empty()) add_facts_of_conditions(*model_.step);
    for (const Json& name : member(entry_, "clock")) {
      model_.facts.untracked.insert(name.get<std::string>());
      model_.facts.clock = ClockUse::Instant;
    }
    // Files are passed over, and days told apart, by the project's options alone.
    if (!model_.query.options.empty()) {
      model_.facts.filters.clear();
      if (model_.facts.clock == ClockUse::Day) model_.facts.clock = ClockUse::Instant;
    }
    if (model_.kind != ModelKind::Append && model_.kind != ModelKind::Merge &&
        std::ranges::any_of(model_.facts.tables,
                            [&](const Strings& table) { return is_own(table); }))
      throw Error(
          "it reads its own table, which only an incremental model that is no microbatch may do");
  }

  void add_facts_of_conditions(const StepRule& rule) {
    const bool is_plain = member(entry_.at("step"), "predicates").empty() &&
                          rule.update_if == "true" && rule.insert_if == "true";
    if (is_plain) return;
    QueryFacts facts = analyse(parse_query(
        engine(), std::format("SELECT {}, {}, {}", rule.match, rule.update_if, rule.insert_if),
        files_[0] + ": the conditions in its config"));
    std::erase(facts.tables, Strings{"__reble_new"});
    if (!facts.tables.empty()) model_.facts.filters.clear();
    add_facts(facts);
  }

  void note_version(const std::string& sql) {
    Json shape = Json::object();
    copy_members(entry_, kShapingMembers, shape);
    // These may hold the clock, so a late model's digest covers them as they are written.
    if (entry_.contains("late") && shape.contains("step")) shape["step"].erase("predicates");
    if (entry_.contains("late") && shape.contains("time")) shape["time"].erase("start");
    const bool has_query = !model_.facts.shape.empty();
    const std::string rest =
        dump_json(shape) + reader_.settings_ + (model_.refusal ? "refused" : "");
    const std::string first_sql = entry_.value("first_sql", "");
    model_.version = {sha256_hex(model_.facts.shape + rest + (model_.refusal ? files_[0] : "")),
                      sha256_hex((has_query ? sql + first_sql : files_[0]) + rest),
                      entry_.value("ingredients", Properties())};
  }

  void note_record(const std::string& sql) {
    Json record = {{"sql", sql}};
    copy_members(entry_, kShapingMembers, record);
    copy_members(entry_, std::array{"first_sql"}, record);
    const Strings names = entry_.value("environment", Strings());
    record = without_values(std::move(record), names, reader_.environment_);
    model_.unexpanded = record.at("sql");
    record.erase("sql");
    // A seed's rows are in its text, where two edits can be told apart.
    Json shape = record;
    if (shape.contains("seed")) shape["seed"].erase("digest");
    model_.further_shape = "\n" + replace_all(dump_json(shape, 0), "\\n", "\n");
    copy_members(entry_, kOtherRecordedMembers, record);
    std::string text = model_.unexpanded;
    if (text.size() + model_.further_shape.size() > kMaxRecordedText) {
      text = "-- " + model_.version.fingerprint;
      record.erase("first_sql");
      record["refusal"] = "its SQL is too long to be recorded";
    }
    model_.record = std::format("{}{}{}\n", text, kDbtRecordMark, dump_json(record));
  }

  DbtEntryReader& reader_;
  const Json& entry_;
  Strings files_;
  Model model_;
};

TableName table_in(const Json& pair) { return {pair.at(0), pair.at(1)}; }

DbtEntryReader::DbtEntryReader(Engine& engine, const Environment& environment, fs::path cache_file)
    : engine_(engine),
      environment_(environment),
      cache_file_(std::move(cache_file)),
      settings_(engine.options().settings_that_shape_rows() + engine.options().dialect) {
  if (const std::string body = read_cache(cache_file_); !body.empty())
    nlohmann::json::parse(body).get_to(cache_);
}

QueryFacts DbtEntryReader::facts_of(const std::string& sql, const std::string& origin) {
  const std::string key = sha256_hex(sql + settings_);
  const std::scoped_lock lock(mutex_);
  if (!cache_.contains(key)) {
    QueryFacts facts = analyse_text(engine_, sql, origin);
    cache_[key] = std::move(facts);
    has_news_ = true;
  }
  current_.insert(key);
  return cache_.at(key);
}

Model DbtEntryReader::read(const Json& entry, const Strings& files) {
  return Reading(*this, entry, files).read();
}

std::optional<Model> DbtEntryReader::read_record(std::string_view record) {
  const size_t mark = record.rfind(kDbtRecordMark);
  if (mark == std::string_view::npos) return std::nullopt;
  try {
    const std::string_view rest = record.substr(mark + kDbtRecordMark.size());
    Json entry = parse_json(rest.substr(0, rest.find('\n')));
    entry["sql"] = record.substr(0, mark);
    const Strings names = entry.value("environment", Strings());
    Model model = read(with_values(entry, names, environment_));
    if (entry.contains("late"))
      model.render = [](const AskWarehouse&) -> Model {
        throw Error("its macros are not recorded");
      };
    return model;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::bad_optional_access&) {
    return std::nullopt;  // A later version may have further kinds.
  }
}

void DbtEntryReader::save_cache() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_news_, false)) return;
  nlohmann::json current = nlohmann::json::object();
  for (const std::string& key : current_) current[key] = cache_.at(key);
  write_cache(cache_file_, current.dump());
}

}  // namespace reble
