#include "query/duckdb/written_forms.h"

#include <algorithm>
#include <array>
#include <map>

#include "query/expressions.h"
#include "query/trees.h"

namespace reble::syntax {
namespace {

// A part that is a keyword comes in upper case, and some in the plural.
void settle_date_part(Call& call, const WrittenAt& written) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"year", "month", "day", "hour", "minute", "second", "millisecond", "microsecond", "week",
       "quarter", "decade", "century", "millennium"});
  const std::string* part = text_of(*call.arguments.at(0));
  if (part == nullptr || written.word(2).starts_with('\'')) return;
  std::string name = lower(*part);
  if (name.ends_with("seconds")) name.pop_back();
  if (std::ranges::contains(kKeywords, name)) call.arguments[0] = text_literal(name);
}

Comparator opposite_of(Comparator comparator) {
  using enum Comparator;
  constexpr std::array kOpposites{NotEqual, Equal, GreaterOrEqual, LessOrEqual,
                                  Greater,  Less,  NotDistinct,    Distinct};
  return kOpposites.at(std::to_underlying(comparator));
}

}  // namespace

WrittenAt::WrittenAt(const std::vector<duck::Token>& tokens, const Json& offset)
    : tokens_(tokens), is_made_up_(offset.is_null()) {
  if (is_made_up_) return;
  at_ = std::ranges::lower_bound(tokens, offset.get<size_t>(), {}, &duck::Token::offset) -
        tokens.begin();
}

std::string WrittenAt::word(int ahead) const {
  const size_t at = at_ + ahead;
  return is_made_up_ || at >= tokens_.size() ? "" : lower(tokens_[at].text);
}

bool is_call_of_syntax(const Call& call, const WrittenAt& written) {
  static const std::multimap<std::string_view, std::string_view> openings{
      {"list_value", "["},      {"list_apply", "["},
      {"struct_pack", "{"},     {"row", "("},
      {"row", "row"},           {"date_part", "extract"},
      {"trim", "trim"},         {"ltrim", "trim"},
      {"rtrim", "trim"},        {"substring", "substring"},
      {"position", "position"}, {"overlay", "overlay"}};
  const std::string& name = call.function.name;
  const std::string word = written.word();
  if (!call.function.schema.empty() || written.word(-1) == ".") return false;
  if (name == "map") return written.word(1) == "{";
  if (name == "timezone") return trim(word, "\"") != name || written.word(1) != "(";
  if (name.ends_with("like_escape")) return call.is_operator;
  const auto [first, last] = openings.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second == word; });
}

void settle_literal(Expr& node, const WrittenAt& written) {
  const Literal literal = std::get<Literal>(node.node);
  const auto* truth = std::get_if<bool>(&literal.value);
  if (truth != nullptr && !written.is_made_up())
    node.node = Cast{text_literal(*truth ? "t" : "f"), literal.type};
}

void settle_call(Expr& node, const WrittenAt& written, bool is_syntax) {
  Call& call = std::get<Call>(node.node);
  const std::string name = call.function.name;
  call.is_interval = name.starts_with("to_") && written.word() == "interval";
  if (is_syntax) {
    call.function.schema = "main";
    call.is_operator = false;
    if (name == "date_part") settle_date_part(call, written);
  } else if (name == "factorial" && written.word() == "!") {
    call.function.name = "!__postfix";
    call.is_operator = true;
  } else if (const Exprs all = call.arguments;
             all.size() == 3 && written.word(-1) != "." && call == Call{{.name = "if"}, all}) {
    node.node = Case{{{all[0], all[1]}}, all[2]};
  }
}

void settle_window(Window& node, const WrittenAt& written) {
  const std::string name(trim(written.word(), "\""));
  if (std::ranges::contains(Strings{"first", "last", "dense_rank", "rank_dense"}, name) &&
      written.word(1) == "(")
    node.call.function.name = name;
}

void settle_negation(Expr& node, const WrittenAt& written) {
  const Operation& operation = std::get<Operation>(node.node);
  if (operation.kind != Operation::Kind::Not) return;
  const Ref<Expr> negated = operation.operands.at(0);
  if (const auto* comparison = as<Comparison>(*negated)) {
    node.node =
        Comparison{opposite_of(comparison->comparator), comparison->left, comparison->right};
  } else if (const auto* test = as<Operation>(*negated);
             test && test->kind == Operation::Kind::In) {
    node.node = Operation{Operation::Kind::NotIn, test->operands};
  } else if (calls(*negated, {"like_escape", "ilike_escape"}) &&
             written.word(1).ends_with("like") && as<Call>(*negated)->function.schema == "main") {
    node.node = Call{{.schema = "main", .name = "not_" + as<Call>(*negated)->function.name},
                     as<Call>(*negated)->arguments};
  }
}

}  // namespace reble::syntax
