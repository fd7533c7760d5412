#include "engine/syntax.h"

#include <format>

#include "base/unicode.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/tokens.h"

namespace reble {
namespace {

constexpr size_t kMaxQuotedLine = 160;

Json serialise(duck::Connection& connection, const std::string& query) {
  const std::string text = connection.rows(
      std::format("SELECT json_serialize_sql({}, skip_empty := true, skip_null := true)",
                  sql::text(query)))[0][0];
  // A literal such as 1e999 comes out as a bare word, which is not JSON.
  return parse_json(replace_all(replace_all(text, R"("value":Infinity)", R"("value":"inf")"),
                                R"("value":-Infinity)", R"("value":"-inf")"));
}

std::string syntax_hint(const std::string& sql) {
  if (sql.contains("{{") || sql.contains("{%"))
    return "models are plain SQL: write table names in place of templates";
  if (lower(sql).contains(" default."))
    return R"(default is a keyword: write "default".table, or the table's name alone)";
  return {};
}

[[noreturn]] void refuse(const std::string& origin, const std::string& sql, size_t offset,
                         std::string_view message, std::string hint = {}) {
  throw Error(Exit::BadModel, locate(origin, sql, offset, message), std::move(hint));
}

}  // namespace

std::string locate(std::string_view origin, std::string_view sql, size_t offset,
                   std::string_view message) {
  offset = std::min(offset, sql.find_last_not_of(" \t\n") + 1);
  const size_t start = sql.substr(0, offset).rfind('\n') + 1;
  const std::string_view line = sql.substr(start, sql.find('\n', start) - start);
  std::string text = std::format("{}:{}: {}", origin, line_at(sql, offset), message);
  if (line.empty() || line.size() > kMaxQuotedLine) return text;
  std::string caret;
  for (std::string_view before = line.substr(0, offset - start); !before.empty();) {
    caret += take_code_point(before) == U'\t' ? '\t' : ' ';
  }
  return std::format("{}\n    {}\n    {}^", text, line, caret);
}

SyntaxTree parse_query(Engine& engine, const std::string& sql, const std::string& origin) {
  duck::Connection connection(engine.database());
  Json parsed = serialise(connection, sql);
  if (member(parsed, "error_type") == "parser") {
    // The parser counts characters, not bytes.
    const size_t characters = parse_number<size_t>(parsed.value("position", "")).value_or(0);
    refuse(origin, sql, utf8_prefix(sql, characters).size(),
           split(parsed.value("error_message", ""), '\n').front(), syntax_hint(sql));
  }
  const auto tokens = duck::tokenise(sql);
  const auto starts = duck::statement_starts(tokens);
  if (starts.empty()) refuse(origin, sql, sql.size(), "there is no query", "write one SELECT");
  if (starts.size() > 1) {
    refuse(origin, sql, starts[1], "a second statement starts here",
           "keep to one query; use WITH for steps");
  }
  const bool columns_vary = parsed.at("error") == true;
  if (columns_vary) parsed = serialise(connection, duck::with_pivots_as_aggregates(sql, tokens));
  if (parsed.at("error") == true || parsed.at("statements").size() != 1) {
    refuse(origin, sql, starts[0], "this is not a read-only query", "write one SELECT");
  }
  return {std::move(parsed["statements"][0]["node"]), columns_vary};
}

}  // namespace reble
