#include "migrations/ddl/tokens.h"

#include <algorithm>
#include <format>

#include "base/unicode.h"

namespace reble::ddl {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr const char* kNoEscapes =
    "a string in an expression is as typed: write '' for a quote, or e'…' to use escapes";

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

std::string in_quotes(const std::string& text, char quote) {
  return quote + replace_all(text, std::string(1, quote), std::string(2, quote)) + quote;
}

}  // namespace

Cursor::Cursor(std::string_view text, std::string origin)
    : text_(text), origin_(std::move(origin)) {
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos)
    throw Error("it holds a NUL character").at(place(zero));
  advance();
}

std::string Cursor::place(size_t offset) const {
  if (origin_.empty()) return {};
  std::string_view before = text_.substr(0, offset);
  before.remove_prefix(before.rfind('\n') + 1);
  int column = 1;
  for (; !before.empty(); ++column) take_code_point(before);
  return std::format("{}:{}:{}", origin_, line_at(text_, offset), column);
}

Error Cursor::error(const std::string& message, std::string hint) const {
  return Error(message, std::move(hint)).at(place(next_.start));
}

Error Cursor::expected(std::string_view what, std::string hint) const {
  const std::string_view found =
      utf8_prefix(text_.substr(next_.start, next_.end - next_.start), 40);
  return error(std::format("expected {}, and found {}", what, at_end() ? "the end" : found),
               std::move(hint));
}

void Cursor::skip_blanks() {
  while (at_ < text_.size()) {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("--")) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      const size_t dashes = std::min(line.find_first_not_of('-'), line.size());
      comments_.push_back(
          {Token::Kind::Comment, std::string(line.substr(dashes)), at_, at_ + line.size()});
      at_ += line.size();
    } else if (rest.starts_with("/*")) {
      skip_block_comment();
    } else if (rest.starts_with(kNoBreakSpace)) {
      at_ += kNoBreakSpace.size();
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
      ++at_;
    } else {
      return;
    }
  }
}

// They nest, in Spark and in DuckDB alike.
void Cursor::skip_block_comment() {
  const size_t start = at_;
  int depth = 0;
  do {
    if (at_ >= text_.size())
      throw Error("this comment is not closed", "comments nest, so each /* within it needs a */")
          .at(place(start));
    const std::string_view pair = text_.substr(at_, 2);
    const int step = (pair == "/*" ? 1 : 0) - (pair == "*/" ? 1 : 0);
    depth += step;
    at_ += step == 0 ? 1 : 2;
  } while (depth > 0);
  comments_.push_back(
      {Token::Kind::Comment, std::string(text_.substr(start + 2, at_ - start - 4)), start, at_});
}

void Cursor::read_escape() {
  constexpr std::string_view escapes = "ntr\\'\"";
  constexpr std::string_view meanings = "\n\t\r\\'\"";
  const size_t which =
      at_ + 1 < text_.size() ? escapes.find(text_[at_ + 1]) : std::string_view::npos;
  // Spark would drop the backslash and DuckDB keep it, so neither is assumed.
  if (which == std::string_view::npos) {
    throw Error("this is not an escape that a string can hold",
                R"(write \\ for a backslash, or r'…' for a string without escapes)")
        .at(place(at_));
  }
  next_.text += meanings[which];
  at_ += 2;
}

void Cursor::read_quoted(size_t quote, bool raw) {
  const char mark = text_[quote];
  next_.kind = mark == '`' ? Token::Kind::Name : Token::Kind::String;
  if (mark == '"') next_.kind = Token::Kind::DoubleQuoted;
  for (at_ = quote + 1; at_ < text_.size();) {
    if (text_[at_] == '\\' && !raw) {
      read_escape();
      continue;
    }
    if (text_[at_] == mark) {
      ++at_;
      if (at_ == text_.size() || text_[at_] != mark) return;
    }
    next_.text += text_[at_++];
  }
  throw Error("this quote is not closed", has_duckdb_strings_ ? kNoEscapes : "").at(place(quote));
}

// Only its end is looked for. What its escapes mean is left to DuckDB.
void Cursor::read_e_string() {
  const size_t start = at_;
  for (at_ += 2; at_ < text_.size(); ++at_) {
    if (text_[at_] == '\\' || text_.substr(at_, 2) == "''") {
      ++at_;
    } else if (text_[at_] == '\'') {
      next_.kind = Token::Kind::EString;
      next_.text = text_.substr(start, ++at_ - start);
      return;
    }
  }
  throw Error("this quote is not closed").at(place(start + 1));
}

void Cursor::advance() {
  comments_.clear();
  const size_t last_end = at_;
  skip_blanks();
  next_ = {.start = at_};
  const std::string_view rest = text_.substr(at_);
  if (rest.empty()) {
    next_.start = last_end;
  } else if (rest.starts_with("r'") || rest.starts_with("R'")) {
    read_quoted(at_ + 1, true);
  } else if (has_duckdb_strings_ && (rest.starts_with("e'") || rest.starts_with("E'"))) {
    read_e_string();
  } else if (rest[0] == '\'' || rest[0] == '"' || rest[0] == '`') {
    read_quoted(at_, has_duckdb_strings_ || rest[0] == '`');
  } else if (is_word_character(rest[0])) {
    next_.kind = Token::Kind::Word;
    while (at_ < text_.size() && is_word_character(text_[at_]) &&
           !text_.substr(at_).starts_with(kNoBreakSpace))
      next_.text += text_[at_++];
  } else {
    next_.kind = Token::Kind::Symbol;
    next_.text = text_[at_++];
  }
  next_.end = at_;
}

Token Cursor::take() {
  Token taken = next_;
  if (!at_end()) advance();
  return taken;
}

bool Cursor::next_is(std::string_view word) const {
  return (next_.kind == Token::Kind::Word || next_.kind == Token::Kind::Symbol) &&
         same_name(next_.text, word);
}

bool Cursor::accept(std::string_view words) {
  if (!next_is(words.substr(0, words.find(' ')))) return false;
  Cursor ahead = *this;
  for (const std::string& word : split(words, ' ')) {
    if (!ahead.next_is(word)) return false;
    ahead.advance();
  }
  *this = std::move(ahead);
  return true;
}

void Cursor::expect(std::string_view words) {
  for (const std::string& word : split(words, ' ')) {
    if (!accept(word)) throw expected(word);
  }
}

std::string Cursor::name(std::string_view what) {
  const bool fits = next_.kind == Token::Kind::Word || next_.kind == Token::Kind::Name ||
                    next_.kind == Token::Kind::DoubleQuoted;
  if (!fits || next_.text.empty()) throw expected(what);
  return take().text;
}

Strings Cursor::dotted_name(std::string_view what) {
  Strings parts{name(what)};
  while (accept(".")) parts.push_back(name(what));
  return parts;
}

std::string Cursor::string(std::string_view what) {
  if (next_.kind != Token::Kind::String && next_.kind != Token::Kind::DoubleQuoted)
    throw expected(std::format("{} in quotes", what));
  return take().text;
}

int Cursor::number(std::string_view what) {
  const auto value = next_.kind == Token::Kind::Word ? parse_number<int>(next_.text) : std::nullopt;
  if (!value) throw expected(what);
  advance();
  return *value;
}

std::string Cursor::expression(const Strings& stops) {
  std::string sql;
  int depth = 0;
  int open_cases = 0;
  bool is_field = false;  // As in s.end, which is no keyword.
  const auto stops_here = [&](const std::string& stop) {
    return depth == 0 && open_cases == 0 && !is_field && next_is(stop);
  };
  for (size_t last_end = next_.start;
       !at_end() && !next_is(";") && std::ranges::none_of(stops, stops_here);) {
    if (next_.kind == Token::Kind::DoubleQuoted) {
      throw error("double quotes mean a string to Spark and a column to DuckDB",
                  "write 'text' for a string, or `name` for a column");
    }
    // Its text would be taken for tokens, and lose its spaces.
    if (next_is("$")) throw error("a string cannot be put between dollar signs", "write 'text'");
    if (next_is("\\")) throw error("this backslash is outside any string", kNoEscapes);
    if (next_.kind == Token::Kind::Symbol && std::string_view("([{").contains(next_.text)) ++depth;
    if (next_.kind == Token::Kind::Symbol && std::string_view(")]}").contains(next_.text) &&
        --depth < 0)
      throw error("this bracket was never opened");
    if (depth == 0 && !is_field && next_is("CASE")) ++open_cases;
    if (depth == 0 && !is_field && next_is("END") && open_cases > 0) --open_cases;
    if (next_.start > last_end) sql += ' ';
    const bool is_dot = next_is(".");
    Token token = take();
    is_field = is_dot && next_.kind == Token::Kind::Word && next_.start == token.end;
    const bool is_prefix = token.kind == Token::Kind::Word && next_.kind == Token::Kind::String &&
                           next_.start == token.end;
    if (is_prefix && same_name(token.text, "x")) {
      token = take();
      sql += std::format("unhex({})", in_quotes(token.text, '\''));
    } else if (token.kind == Token::Kind::String || token.kind == Token::Kind::Name) {
      sql += in_quotes(token.text, token.kind == Token::Kind::Name ? '"' : '\'');
    } else {
      sql += token.text;
    }
    last_end = token.end;
  }
  if (depth > 0) throw expected("a closing bracket");
  if (sql.empty()) throw expected("an expression");
  return sql;
}

}  // namespace reble::ddl
