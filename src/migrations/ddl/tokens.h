#pragma once

#include "base/error.h"
#include "base/text.h"

// Spark SQL's words, `names`, 'strings' and comments, and DuckDB's strings among them.
namespace reble::ddl {

struct Token {
  enum class Kind : uint8_t { Word, Name, String, EString, DoubleQuoted, Symbol, Comment, End };

  Kind kind = Kind::End;
  std::string text;  // Without quotes, escapes or a comment's marks. An e'…' is as typed.
  size_t start = 0;
  size_t end = 0;
};

// Reads tokens from left to right. Whatever does not fit throws Error, naming line and column.
class Cursor {
 public:
  // An empty `origin` leaves places out of errors. `text` must outlive the cursor.
  Cursor(std::string_view text, std::string origin);

  // The comments before the next token.
  [[nodiscard]] const std::vector<Token>& comments() const { return comments_; }
  [[nodiscard]] const Token& peek() const { return next_; }
  [[nodiscard]] bool at_end() const { return next_.kind == Token::Kind::End; }
  [[nodiscard]] std::string place(size_t offset) const;
  [[nodiscard]] Error error(const std::string& message, std::string hint = {}) const;
  [[nodiscard]] Error expected(std::string_view what, std::string hint = {}) const;

  // For the tokens after the next one. DuckDB's strings are as typed, and Spark's have escapes.
  void use_duckdb_strings(bool wanted) { has_duckdb_strings_ = wanted; }

  Token take();
  // `words` are keywords or symbols with spaces between. All are taken, or none.
  bool accept(std::string_view words);
  [[nodiscard]] bool sees(std::string_view words) const { return Cursor(*this).accept(words); }
  void expect(std::string_view words);
  std::string name(std::string_view what);
  Strings dotted_name(std::string_view what);
  std::string string(std::string_view what);
  int number(std::string_view what);

  // The tokens up to ';', the end, or one of `stops` outside brackets and CASE, as DuckDB SQL.
  std::string expression(const Strings& stops);

 private:
  void advance();
  void skip_blanks();
  void skip_block_comment();
  void read_quoted(size_t quote, bool raw);
  void read_e_string();
  void read_escape();
  [[nodiscard]] bool next_is(std::string_view word) const;

  std::string_view text_;
  std::string origin_;
  size_t at_ = 0;
  bool has_duckdb_strings_ = false;
  Token next_;
  std::vector<Token> comments_;
};

}  // namespace reble::ddl
