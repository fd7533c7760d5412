#include "maintenance/copy/source.h"

#include <format>

#include "base/printable.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/tokens.h"
#include "engine/variant_nulls.h"

namespace reble {
namespace {

constexpr const char* kFilterHint =
    "write a condition on the source's columns, as in: day >= '2031-03-01' and region in ('north')";

// PyIceberg's filters are SQL but for IS NAN.
std::string filter_as_sql(const std::string& filter) {
  const std::vector<duck::Token> tokens = duck::tokenise(filter);
  std::string text = filter;
  int depth = 0;
  for (const duck::Token& token : tokens) {
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (depth < 0 || token.text == ";")
      throw Error(Exit::Usage, "--row-filter is not one condition", kFilterHint);
  }
  for (size_t i = tokens.size(); i-- > 2;) {
    const bool is_negated = same_name(tokens[i - 1].text, "not");
    const duck::Token& start = tokens[i - (is_negated ? 2 : 1)];
    if (same_name(tokens[i].text, "nan") && same_name(start.text, "is"))
      text.replace(start.offset, tokens[i].offset + 3 - start.offset,
                   is_negated ? "<> 'NaN'::DOUBLE" : "IS NOT DISTINCT FROM 'NaN'::DOUBLE");
  }
  return text;
}

QueryFacts read_filter(Engine& engine, Storage& storage, const std::string& filter,
                       const Fields& columns) {
  if (filter.empty()) return {};
  const std::string query = std::format("SELECT 1 FROM source WHERE ({}\n)", filter_as_sql(filter));
  try {
    QueryFacts facts = analyse(parse_query(engine, query, ""));
    if (facts.tables != std::vector<Strings>{{"source"}}) throw Error("it reads another table");
    // A resumed or verified copy must select the same rows again.
    if (!facts.untracked.empty()) throw Error("it uses " + join(facts.untracked));
    DuckDbSession session(engine, storage);
    session.bind_empty({"source"}, columns);
    session.describe(query);
    return facts;
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    const std::string line = split(error.what(), '\n').front();
    throw Error(Exit::Usage,
                "--row-filter: " + (line.starts_with(':') ? line.substr(line.find(' ') + 1) : line),
                kFilterHint);
  }
}

// True for a value that the cast would change or could not make. Empty where there is none.
std::string is_lost(const std::string& value, const Type& from, const Type& to) {
  if (from.text() == to.text() || can_promote(from, to)) return {};
  if (from.kind == Kind::String && to.kind == Kind::Binary) return {};
  if (from.kind == Kind::Binary && to.kind == Kind::String)
    return std::format("({0} IS NOT NULL AND TRY(decode({0})) IS NULL)", value);
  const std::string cast = std::format("TRY_CAST({} AS {})", value, sql::type(to));
  if (from.kind != Kind::String)
    return std::format("TRY_CAST({} AS {}) IS DISTINCT FROM {}", cast, sql::type(from), value);
  // Text has many spellings for one value, so it is compared through a finer type.
  const auto differs_as = [&](const char* finer, const std::string& held) {
    return std::format("TRY_CAST({0} AS {2}) <> CAST({1} AS {2})", value, held, finer);
  };
  Strings signs{cast + " IS NULL"};
  if (to.kind == Kind::Int || to.kind == Kind::Long || to.kind == Kind::Decimal) {
    signs.push_back(differs_as("DOUBLE", cast));
    signs.push_back(
        std::format(R"(regexp_matches({}, '\.[0-9]{{{}}}0*[1-9][0-9]*\s*$'))", value, to.scale));
  }
  if (to.kind == Kind::Float)
    signs.push_back(differs_as("DOUBLE", std::format("CAST({} AS VARCHAR)", cast)));
  if (to.kind == Kind::Time) signs.push_back(std::format("regexp_matches({}, '[-+Z]')", value));
  if (to.kind == Kind::Date) signs.push_back(differs_as("TIMESTAMP", cast));
  if (to.kind == Kind::Timestamp) signs.push_back(differs_as("TIMESTAMPTZ", cast));
  if (to.kind == Kind::Time || to.kind == Kind::Timestamp || to.kind == Kind::TimestampTz)
    signs.push_back(std::format(R"(regexp_matches({}, '\.[0-9]{{6}}0*[1-9]'))", value));
  return std::format("({} IS NOT NULL AND ({}))", value, join(signs, " OR "));
}

}  // namespace

CopySource::CopySource(const CopyEnds& ends, const CopyRequest& request, const TableState& state,
                       const TablePtr& destination)
    : ends_(ends),
      request_(request),
      facts_(
          read_filter(ends.engine, ends.source.storage, request.row_filter, state.schema().fields)),
      columns_(state.schema(), destination, request),
      scan_(plan_scan(ends.source.storage, state,
                      ends.engine.options().settings_that_shape_rows().empty()
                          ? facts_.filter_for({"source"})
                          : Filter())) {}

std::string CopySource::condition() const {
  return request_.row_filter.empty()
             ? "true"
             : std::format("(({}\n) IS TRUE)", filter_as_sql(request_.row_filter));
}

void CopySource::bind(DuckDbSession& session, const std::string& name,
                      const CopyBatch* batch) const {
  Scan scan = batch == nullptr ? scan_ : part_of(scan_, batch->tasks);
  std::string where = request_.row_filter.empty()
                          ? "true"
                          : std::format("({}\n)", filter_as_sql(request_.row_filter));
  if (batch != nullptr && batch->positions) {
    scan.state = with_metadata_columns(scan.state, {{kPositionFieldId, "_pos"}});
    where +=
        std::format(" AND {} BETWEEN {} AND {}", sql::name(scan.state.schema().fields.back().name),
                    batch->positions->first, batch->positions->second);
  }
  refuse_variant_nulls(session, ends_.source.storage, scan);
  session.bind_from(ends_.source.storage, {"source"}, scan);
  session.create_view({"selected"}, "FROM source WHERE " + where);
  session.create_view({name},
                      std::format("SELECT {} FROM selected", columns_.select_list(request_)));
}

int64_t CopySource::check_rows() const {
  DuckDbSession session(ends_.engine, ends_.destination.storage);
  bind(session, "copied");
  // Not FILTER, with which the memory would grow with the square of the columns.
  Strings findings{"count(*)"};
  Strings problems;
  for (const auto& [column, source] : std::views::zip(columns_.schema.fields, columns_.sources)) {
    if (!source) continue;
    const std::string value = sql::name(source->name);
    if (const std::string lost = is_lost(value, source->type, column.type); !lost.empty()) {
      findings.push_back(
          std::format("any_value(CASE WHEN {} THEN CAST({} AS VARCHAR) END)", lost, value));
      problems.push_back(
          std::format("column {} is {} in the destination, which cannot hold the source's",
                      column.name, column.type.text()));
    }
    if (column.required && !source->required) {
      findings.push_back(std::format("any_value(CASE WHEN {} IS NULL THEN 'NULL' END)", value));
      problems.push_back(
          std::format("column {} is required in the destination, and the source has", column.name));
    }
  }
  const Json found = session.rows(std::format("SELECT {} FROM selected", join(findings)))[0];
  for (size_t i = 0; i < problems.size(); ++i) {
    if (!found[i + 1].is_null())
      throw Error(std::format("{} {}; nothing was written", problems[i],
                              shortened(shown(found[i + 1]), 80)),
                  "leave such rows out with --row-filter, or change the destination's column");
  }
  if (request_.mode != CopyMode::Upsert) return found[0];
  const auto repeated =
      session.rows(std::format("SELECT {0} FROM copied GROUP BY {0} HAVING count(*) > 1 LIMIT 1",
                               join(upsert_key_columns(columns_, request_))));
  if (!repeated.empty())
    throw Error(std::format("the source has more than one row with ({}) = {}; nothing was written",
                            join(request_.upsert_keys), dump_json(repeated[0])),
                "name a unique key in --upsert-keys, or narrow --row-filter");
  return found[0];
}

std::vector<CopyBatch> CopySource::batches() const {
  std::vector<CopyBatch> batches;
  int64_t room = 0;
  for (size_t task = 0; task < scan_.tasks.size(); ++task) {
    const int64_t rows = scan_.tasks[task].file.record_count;
    if (rows > request_.batch_rows) {
      for (int64_t first = 0; first < rows; first += request_.batch_rows)
        batches.push_back({{task}, std::pair(first, first + request_.batch_rows - 1)});
      room = 0;
      continue;
    }
    if (rows > room || batches.empty() || batches.back().positions) {
      batches.emplace_back();
      room = request_.batch_rows;
    }
    batches.back().tasks.push_back(task);
    room -= rows;
  }
  return batches;
}

Strings upsert_key_columns(const ColumnPlan& columns, const CopyRequest& request) {
  Strings names;
  for (const std::string& key : request.upsert_keys) {
    const Field* column = find_named(columns.schema.fields, key);
    if (column == nullptr || !columns.sources[column - columns.schema.fields.data()])
      throw Error(Exit::Usage,
                  std::format("the upsert key {} is not a column that the source fills", key),
                  "name it as the destination does");
    names.push_back(sql::name(column->name));
  }
  return names;
}

}  // namespace reble
