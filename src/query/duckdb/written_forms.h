#pragma once

#include "engine/duckdb/tokens.h"
#include "query/tree.h"

// Our tree has one form for spellings that mean the same, such as NOT a = b and a <> b, and tells
// a list in brackets from a call of list_value. DuckDB's parse does neither, and stored
// fingerprints rest on both.
namespace reble::syntax {

// The text that was parsed, at a node's place.
class WrittenAt {
 public:
  WrittenAt(const std::vector<duck::Token>& tokens, const Json& offset);

  [[nodiscard]] bool is_made_up() const { return is_made_up_; }
  // In lower case. Empty where there is none.
  [[nodiscard]] std::string word(int ahead = 0) const;

 private:
  const std::vector<duck::Token>& tokens_;
  bool is_made_up_;
  size_t at_ = 0;
};

// Whether the parser made the call of syntax such as [1] or EXTRACT(… FROM …).
bool is_call_of_syntax(const Call& call, const WrittenAt& written);

// Each brings a node that has just been read to its one form.
void settle_literal(Expr& node, const WrittenAt& written);
void settle_call(Expr& node, const WrittenAt& written, bool is_syntax);
void settle_window(Window& node, const WrittenAt& written);
void settle_negation(Expr& node, const WrittenAt& written);

}  // namespace reble::syntax
