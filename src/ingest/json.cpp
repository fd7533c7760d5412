#include <format>
#include <fstream>

#include "base/error.h"
#include "base/printable.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "ingest/json_survey.h"
#include "ingest/source_file.h"

namespace reble {
namespace {

// A type for the values of both. DuckDB gives text for a value that is always null.
Type merged(Type a, const Type& b) {
  if (!a.nested()) return b;
  if (a.kind != b.kind) return a;
  for (const Field& field : b.fields) {
    const auto known = std::ranges::find(a.fields, field.name, &Field::name);
    if (known == a.fields.end()) {
      a.fields.push_back(field);
    } else {
      known->type = merged(known->type, field.type);
    }
  }
  return a;
}

// DuckDB's guess of a time drops its zone or its nanoseconds, so each has to be checked.
Type with_times_as_text(Type type) {
  for (Field& field : type.fields) field.type = with_times_as_text(field.type);
  const bool is_time = type.kind >= Kind::Date && type.kind <= Kind::TimestampTzNs;
  return is_time ? Type{.kind = Kind::String} : type;
}

// How to read a nested value so that it is not changed: as text wherever the table says what it
// is, lest "9:30" become "09:30:00", and where a double would round it.
Type exact_type(Type detected, const std::string& key, const Field* target,
                const JsonSurvey& survey) {
  // Read as a struct, each object would get the keys of all the others.
  if (detected.kind == Kind::Struct && target != nullptr && target->type.kind == Kind::Map) {
    Type values{.kind = Kind::String};
    for (const Field& field : detected.fields) values = merged(values, field.type);
    detected = map_of({.kind = Kind::String}, values);
  }
  for (Field& field : detected.fields) {
    field.type = exact_type(
        field.type, detected.kind == Kind::Struct ? field.name : key,
        target == nullptr ? nullptr : counterpart(detected, field, target->type), survey);
  }
  const bool as_text = target != nullptr ? !target->type.nested()
                                         : detected.floating() && survey.has_long_number(key);
  return as_text && !detected.nested() ? Type{.kind = Kind::String} : detected;
}

// DuckDB's own line numbers for JSON Lines are off by one.
void refuse_first_bad_line(const fs::path& path) {
  std::ifstream lines(path);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    line = replace_all(replace_all(line, "NaN", "0"), "Infinity", "0");  // DuckDB takes them.
    if (trim(line).empty() || (trim(line).starts_with('{') && Json::accept(line))) continue;
    throw Error(std::format("line {} is not a JSON object", number),
                "each line must hold one whole object");
  }
}

Error keys_alike(const Strings& keys) {
  return Error(std::format("the keys {} differ only in case", shortened(join(keys, " and "), 200)),
               "spell them alike");
}

// After its first line, DuckDB's message advises its own options, which are not ours.
Error without_advice(const Error& error) {
  return Error(split(error.what(), '\n').front(), error.hint());
}

std::string json_arguments(const fs::path& path) {
  return std::format("{}, hive_partitioning = false, records = true", sql::path(path.string()));
}

std::string json_rows(const fs::path& path, const std::vector<SourceFile::Column>& columns) {
  Strings declared;
  for (const SourceFile::Column& column : columns)
    declared.push_back(
        std::format("{}: {}", sql::text(column.name), sql::text(sql::type(column.type))));
  return std::format("read_json({}, columns = {{{}}}) AS t({})", json_arguments(path),
                     join(declared), sql::numbered("c", declared.size()));
}

// The file itself, or a copy in which the values that DuckDB would change are strings.
fs::path exact_file(DuckDbSession& session, const fs::path& path, const JsonSurvey& survey,
                    const ScratchCopy& scratch_copy) {
  if (!survey.has_fragile_values()) return path;
  // Within a string, bad syntax would go unseen.
  session.rows(
      std::format("SELECT count(json) FROM read_json_objects({}, format = 'auto', "
                  "hive_partitioning = false)",
                  sql::path(path.string())));
  return scratch_copy(survey.with_fragile_values_quoted(read_file(path)));
}

SourceFile describe_json(DuckDbSession& session, const fs::path& path, const JsonSurvey& survey,
                         const Fields& table_columns) {
  // Every row is looked at, and no date format but ISO's is guessed.
  const Fields detected = session.describe(
      std::format("FROM read_json({}, sample_size = -1, map_inference_threshold = -1, "
                  "field_appearance_threshold = 0, "
                  "dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%dT%H:%M:%S')",
                  json_arguments(path)));
  SourceFile file;
  for (const Field& field : detected) {
    // DuckDB renames the second of "id" and "ID" to "ID_1", and would then find no such key.
    if (field.name.ends_with("_1")) {
      const std::string stem = field.name.substr(0, field.name.size() - 2);
      if (const Field* twin = find_named(detected, stem); twin != nullptr && twin->name != stem)
        throw keys_alike({twin->name, stem});
    }
    SourceFile::Column column{field.name, field.type, std::format("c{}", file.columns.size())};
    if (field.type.nested()) {
      column.type =
          exact_type(field.type, field.name, find_named(table_columns, field.name), survey);
      if (const Type checked = with_times_as_text(column.type); checked != column.type)
        column.seems = std::exchange(column.type, checked);
    } else {
      column.type = {.kind = Kind::String};
      column.typing = SourceFile::Typing::MaybeTime;
      if (field.type.kind < Kind::Date) column.seems = field.type;
      if (field.type.kind == Kind::Decimal) column.seems = Type{.kind = Kind::Long};
    }
    file.columns.push_back(std::move(column));
  }
  file.from = json_rows(path, file.columns);
  return file;
}

}  // namespace

SourceFile open_json(DuckDbSession& session, const fs::path& path, bool is_lines,
                     const Fields& table_columns, const ScratchCopy& scratch_copy) {
  const JsonSurvey survey(path, table_columns);
  try {
    const fs::path exact = exact_file(session, path, survey, scratch_copy);
    SourceFile file = describe_json(session, exact, survey, table_columns);
    file.from_keeping_spelling = [=, &session, columns = file.columns](const Fields& inferred) {
      return json_rows(exact_file(session, path, JsonSurvey(path, inferred), scratch_copy),
                       columns);
    };
    return file;
  } catch (const Error& error) {
    if (error.code() != Exit::Failure) throw;
    if (is_lines) refuse_first_bad_line(path);
    // DuckDB cannot make a struct of a nested object with such keys.
    const auto* refusal = dynamic_cast<const duck::SqlError*>(&error);
    if (const Strings keys = survey.keys_alike_but_for_case();
        refusal != nullptr && refusal->kind() == "Not implemented" && !keys.empty())
      throw keys_alike(keys);
    throw without_advice(error);
  }
}

}  // namespace reble
