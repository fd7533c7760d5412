#include "engine/duckdb/tokens.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "base/text.h"
#include "engine/duckdb/spaces.h"

namespace reble::duck {
namespace {

bool in_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || c == '_';
}

size_t length_through(std::string_view rest, std::string_view end, size_t from) {
  const size_t at = rest.find(end, from);
  return at == std::string_view::npos ? rest.size() : at + end.size();
}

size_t comment_length(std::string_view rest) {
  if (rest.starts_with("--")) return length_through(rest, "\n", 2);
  if (!rest.starts_with("/*")) return 0;
  size_t at = 2;
  for (int depth = 1; depth > 0 && at < rest.size();) {
    const std::string_view pair = rest.substr(at, 2);
    depth += (pair == "/*" ? 1 : 0) - (pair == "*/" ? 1 : 0);
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

size_t blank_length(std::string_view rest) {
  const size_t space = space_length(rest);
  return space > 0 ? space : comment_length(rest);
}

size_t token_length(std::string_view rest) {
  if (rest.starts_with("e'") || rest.starts_with("E'")) {
    size_t at = 2;
    while (at < rest.size() && (rest[at] != '\'' || rest.substr(at, 2) == "''")) {
      at += rest[at] == '\\' || rest[at] == '\'' ? 2 : 1;
    }
    return std::min(at + 1, rest.size());
  }
  if (rest[0] == '\'' || rest[0] == '"') return length_through(rest, rest.substr(0, 1), 1);
  size_t end = 1;
  if (rest[0] == '$') {
    while (end < rest.size() && in_word(rest[end])) ++end;
    if (rest.substr(end, 1) == "$") return length_through(rest, rest.substr(0, end + 1), end + 1);
  }
  while (in_word(rest[0]) && end < rest.size() && (in_word(rest[end]) || rest[end] == '$') &&
         space_length(rest.substr(end)) == 0)
    ++end;
  return end;
}

// "FROM t PIVOT (… FOR …)" always lists its values.
bool is_standard_pivot(const std::vector<Token>& tokens, size_t pivot) {
  for (size_t at = pivot + 2; at < tokens.size() && tokens[at].depth > tokens[pivot].depth; ++at) {
    if (tokens[at].depth == tokens[pivot].depth + 1 && same_name(tokens[at].text, "for"))
      return true;
  }
  return false;
}

void plan_replacements(const std::vector<Token>& tokens, size_t pivot,
                       std::map<size_t, std::string_view>& replacements) {
  // The last ON, because a join in the source has one too.
  std::optional<size_t> on;
  std::optional<size_t> aggregates;
  for (size_t at = pivot + 1; at < tokens.size() && tokens[at].depth >= tokens[pivot].depth; ++at) {
    if (tokens[at].depth != tokens[pivot].depth) continue;
    const std::string word = lower(tokens[at].text);
    if (word == "union" || word == "except" || word == "intersect") break;
    if (word == "on") on = at;
    if (word == "using") aggregates = at;
  }
  if (!on) return;
  replacements[*on] = " USING 'on', ";
  if (aggregates && *aggregates > *on) {
    replacements[*aggregates] = tokens[*aggregates - 1].text == "," ? " 'using', " : ", 'using', ";
  }
}

}  // namespace

std::vector<Token> tokenise(std::string_view sql) {
  std::vector<Token> tokens;
  int depth = 0;
  for (size_t at = 0; at < sql.size();) {
    const std::string_view rest = sql.substr(at);
    if (const size_t blank = blank_length(rest); blank > 0) {
      at += blank;
      continue;
    }
    if (std::string_view(")]}").contains(rest[0])) --depth;
    tokens.push_back({rest.substr(0, token_length(rest)), at, depth});
    if (std::string_view("([{").contains(rest[0])) ++depth;
    at += tokens.back().text.size();
  }
  return tokens;
}

std::vector<LineComment> line_comments(std::string_view sql) {
  std::vector<LineComment> comments;
  bool precedes_query = true;
  int line = 1;
  for (std::string_view rest = sql; !rest.empty();) {
    size_t length = blank_length(rest);
    // Other dialects have these comments too, and in some of them comments do not nest.
    if (precedes_query && (rest.starts_with('#') || rest.starts_with("//")))
      length = length_through(rest, "\n", 1);
    if (rest.starts_with("/*") && length == rest.size()) length = length_through(rest, "*/", 2);
    if (length == 0) {
      length = token_length(rest);
      precedes_query = false;
    }
    const std::string_view piece = rest.substr(0, length);
    if (piece.starts_with("--")) comments.push_back({trim(piece), line, precedes_query});
    line += static_cast<int>(std::ranges::count(piece, '\n'));
    rest.remove_prefix(length);
  }
  return comments;
}

std::vector<size_t> statement_starts(const std::vector<Token>& tokens) {
  std::vector<size_t> starts;
  bool between = true;
  for (const Token& token : tokens) {
    if (between && token.text != ";") starts.push_back(token.offset);
    between = token.text == ";";
  }
  return starts;
}

std::string with_pivots_as_aggregates(std::string_view sql, const std::vector<Token>& tokens) {
  std::map<size_t, std::string_view> replacements;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string word = lower(tokens[at].text);
    if ((word == "pivot" || word == "pivot_wider") && !is_standard_pivot(tokens, at)) {
      plan_replacements(tokens, at, replacements);
    }
  }
  std::string rewritten;
  size_t copied = 0;
  for (const auto& [at, replacement] : replacements) {
    rewritten.append(sql.substr(copied, tokens[at].offset - copied)).append(replacement);
    copied = tokens[at].offset + tokens[at].text.size();
  }
  return rewritten.append(sql.substr(copied));
}

}  // namespace reble::duck
