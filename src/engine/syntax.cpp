#include "engine/syntax.h"

#include <format>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "engine/duckdb/tokens.h"

namespace reble {
namespace {

constexpr size_t kMaxQuotedLine = 160;
constexpr size_t kMaxQueryMib = 4;
// The syntax tree takes about a kilobyte for each.
constexpr int64_t kMaxTokens = 500'000;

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

void check_query_size(std::string_view sql, const std::string& origin) {
  const auto too_large = [&](const std::string& limit) {
    return Error(Exit::BadModel, "the query is over the limit of " + limit,
                 "put long lists of values in a table, with reble load")
        .at(origin);
  };
  if (sql.size() > kMaxQueryMib << 20) throw too_large(std::format("{} MiB", kMaxQueryMib));
  if (std::ssize(sql) > kMaxTokens && std::ssize(duck::tokenise(sql)) > kMaxTokens)
    throw too_large(counted(kMaxTokens, "token"));
}

}  // namespace reble
