#include "query/table_filters.h"

#include <cmath>
#include <ranges>
#include <set>

#include "base/json.h"
#include "query/expressions.h"

// Whatever is not understood here becomes "true", which prunes nothing.
namespace reble::syntax {
namespace {

using Op = Filter::Op;

// The most digits that 64 bits always hold.
constexpr int kMaxShortDecimal = 18;

struct Operand {
  Kind kind = Kind::String;
  std::string text;
};

std::optional<Operand> number_of(const Literal& literal) {
  const DataType& type = *literal.type;
  if (const auto* real = std::get_if<double>(&literal.value); real && std::isfinite(*real))
    return Operand{Kind::Double, dump_json(*real)};
  const auto* exact = std::get_if<Int128>(&literal.value);
  const bool is_short = type.is("INTEGER") || type.is("BIGINT") ||
                        (type.form == DataType::Form::Decimal && type.size <= kMaxShortDecimal);
  if (!exact || !is_short) return std::nullopt;
  return Operand{Kind::Decimal,
                 to_text({.kind = Kind::Decimal, .scale = static_cast<int>(type.scale)}, *exact)};
}

std::optional<Operand> operand_of(const Expr& node) {
  if (const std::string* text = text_of(node)) return Operand{Kind::String, *text};
  if (const auto* literal = as<Literal>(node)) return number_of(*literal);
  const auto* cast = as<Cast>(node);
  const std::string* text = cast ? text_of(*cast->value) : nullptr;
  if (!text) return std::nullopt;
  static const std::map<std::string, Kind> kinds{{"date", Kind::Date},
                                                 {"time", Kind::Time},
                                                 {"timestamp", Kind::Timestamp},
                                                 {"timestamp with time zone", Kind::TimestampTz},
                                                 {"timestamptz", Kind::TimestampTz}};
  const std::string name = lower(cast->type->name.name);
  if (name == "boolean" && (*text == "t" || *text == "f"))
    return Operand{Kind::Boolean, *text == "t" ? "true" : "false"};
  const auto kind = kinds.find(name);
  return kind == kinds.end() ? std::nullopt : std::optional(Operand{kind->second, *text});
}

class Translator {
 public:
  Translator(std::string table, const std::set<std::string>& joined)
      : table_(std::move(table)), joined_(joined) {}

  [[nodiscard]] Filter translate(const Expr& node) const {
    if (const auto* operation = as<Operation>(node)) return translate(*operation);
    if (const auto* comparison = as<Comparison>(node)) return translate(*comparison);
    const auto* between = as<Between>(node);
    if (!between) return {};
    return {.op = Op::Between,
            .parts = {compare(*between->value, Op::GreaterOrEqual, *between->low),
                      compare(*between->value, Op::LessOrEqual, *between->high)}};
  }

 private:
  [[nodiscard]] Filter translate(const Operation& node) const {
    using enum Operation::Kind;
    Filter filter;
    if (node.kind == And || node.kind == Or) {
      filter.op = node.kind == And ? Op::All : Op::Any;
      for (const Ref<Expr>& part : node.operands) filter.parts.push_back(translate(*part));
    } else if (node.kind == In && node.operands.size() > 1) {
      filter.op = Op::Any;
      for (const Ref<Expr>& item : node.operands | std::views::drop(1))
        filter.parts.push_back(compare(*node.operands.front(), Op::Equal, *item));
    } else if (node.kind == IsNull || node.kind == IsNotNull) {
      if (const auto column = column_of(*node.operands.front()))
        filter = {.op = node.kind == IsNull ? Op::IsNull : Op::NotNull, .column = *column};
    }
    return filter;
  }

  [[nodiscard]] Filter translate(const Comparison& node) const {
    // Each with its mirror image, for a literal on the left.
    static const std::map<Comparator, std::pair<Op, Op>> operators{
        {Comparator::Equal, {Op::Equal, Op::Equal}},
        {Comparator::Less, {Op::Less, Op::Greater}},
        {Comparator::Greater, {Op::Greater, Op::Less}},
        {Comparator::LessOrEqual, {Op::LessOrEqual, Op::GreaterOrEqual}},
        {Comparator::GreaterOrEqual, {Op::GreaterOrEqual, Op::LessOrEqual}}};
    const auto known = operators.find(node.comparator);
    if (known == operators.end()) return {};
    return column_of(*node.left) ? compare(*node.left, known->second.first, *node.right)
                                 : compare(*node.right, known->second.second, *node.left);
  }

  [[nodiscard]] Filter compare(const Expr& column_node, Op op, const Expr& literal_node) const {
    const auto column = column_of(column_node);
    const auto literal = operand_of(literal_node);
    return column && literal ? Filter{op, *column, literal->text, literal->kind} : Filter();
  }

  // A bare name is this table's if the table has it; were it another's too, it would not bind.
  [[nodiscard]] std::optional<std::string> column_of(const Expr& node) const {
    const auto* column = as<ColumnRef>(node);
    if (!column) return std::nullopt;
    const Strings& parts = column->parts;
    const bool ours = parts.size() == 1 ? !joined_.contains(lower(parts[0]))
                                        : parts.size() == 2 && same_name(parts[0], table_);
    return ours ? std::optional(parts.back()) : std::nullopt;
  }

  std::string table_;
  const std::set<std::string>& joined_;
};

// The tables of which a row that fails the WHERE clause can affect no other row.
void find_tables(const Source& source, std::vector<const Source*>& tables,
                 std::set<std::string>& joined) {
  using enum Join::Kind;
  if (source.sample || !source.column_aliases.empty()) return;
  if (is<Scan>(source) || is<FileScan>(source)) tables.push_back(&source);
  const auto* node = as<Join>(source);
  if (!node || !source.alias.empty() ||
      (node->pairing != Join::Pairing::Condition && node->pairing != Join::Pairing::Cross))
    return;
  for (const std::string& name : node->using_columns) joined.insert(lower(name));
  if (node->kind != Right && node->kind != Full) find_tables(*node->left, tables, joined);
  if (node->kind == Inner) find_tables(*node->right, tables, joined);
}

}  // namespace

std::map<const Source*, Filter> filters_of_select(const Select& select) {
  std::map<const Source*, Filter> filters;
  if (!select.where || select.sample) return filters;
  std::vector<const Source*> tables;
  std::set<std::string> joined;
  find_tables(*select.from, tables, joined);
  for (const Source* table : tables)
    filters[table] = Translator(name_of(*table), joined).translate(*select.where);
  return filters;
}

}  // namespace reble::syntax
