#include "query/duckdb/written_forms.h"

#include <algorithm>

namespace reble::syntax {
namespace {

constexpr int64_t kDefaultWidth = 18;
constexpr int64_t kDefaultScale = 3;

std::string_view token_at(const std::vector<duck::Token>& tokens, size_t at) {
  return at < tokens.size() ? tokens[at].text : "";
}

size_t token_from(const std::vector<duck::Token>& tokens, uint32_t offset) {
  return std::ranges::lower_bound(tokens, offset, {}, &duck::Token::offset) - tokens.begin();
}

// In "DECIMAL(4) '1'", from the string.
size_t start_of_type_before(const std::vector<duck::Token>& tokens, size_t string) {
  if (token_at(tokens, string - 1) != ")") return string - 1;
  return string - (token_at(tokens, string - 3) == "(" ? 4 : 6);
}

// From "::" or "CAST".
size_t start_of_type(const std::vector<duck::Token>& tokens, size_t at) {
  if (token_at(tokens, at + 1) == "(" && lower(tokens[at].text).ends_with("cast")) {
    const int depth = tokens[at].depth;
    for (size_t inner = at + 2; inner < tokens.size() && tokens[inner].depth > depth; ++inner) {
      if (tokens[inner].depth == depth + 1 && same_name(tokens[inner].text, "as")) at = inner + 1;
    }
  }
  while (token_at(tokens, at).starts_with(':')) ++at;
  return at;
}

}  // namespace

std::map<std::string, bool> materialised_ctes(const std::vector<duck::Token>& tokens) {
  std::map<std::string, bool> found;
  const auto is_word = [&](size_t at, std::string_view word) {
    return same_name(token_at(tokens, at), word);
  };
  for (size_t word = 2; word < tokens.size(); ++word) {
    if (!is_word(word, "materialized") || !is_word(word + 1, "(")) continue;
    const bool is_negated = is_word(word - 1, "not");
    size_t at = word - (is_negated ? 2 : 1);
    if (!is_word(at--, "as")) continue;
    // Back over the key and the columns.
    while (is_word(at, ")")) {
      --at;
      while (at > 0 && tokens[at].depth > tokens[word].depth) --at;
      at -= is_word(at - 1, "key") && is_word(at - 2, "using") ? 3 : 1;
    }
    if (at < tokens.size())
      found[lower(replace_all(trim(tokens[at].text, "\"'"), "\"\"", "\""))] = !is_negated;
  }
  return found;
}

// Neither date(x) nor a type in front of a string has a place of its own.
void note_written_form(Cast& cast, Place place, const std::vector<duck::Token>& tokens) {
  const Ref<DataType> type = cast.type;
  const auto string = is<Literal>(*cast.value) ? cast.value->place.offset : std::nullopt;
  if (type->is("DATE") && !place.offset)
    cast.is_date_call = !string || token_at(tokens, token_from(tokens, *string) - 1) == "(";
  const bool is_decimal = type->form == DataType::Form::Decimal;
  if ((!place.offset && !string) || (!is_decimal && !type->is("VARCHAR"))) return;
  const size_t name = place.offset ? start_of_type(tokens, token_from(tokens, *place.offset))
                                   : start_of_type_before(tokens, token_from(tokens, *string));
  const bool has_none = token_at(tokens, name + 1) != "(";
  const bool has_one = !has_none && token_at(tokens, name + 3) == ")";
  DataType written = *type;
  if (!is_decimal && has_one)
    written.size = parse_number<int64_t>(token_at(tokens, name + 2)).value_or(0);
  if (is_decimal && has_one && type->scale == 0) written.defaults = 1;
  if (is_decimal && has_none && type->size == kDefaultWidth && type->scale == kDefaultScale)
    written.defaults = 2;
  cast.type = std::move(written);
}

}  // namespace reble::syntax
