#include "query/table_filters.h"

#include <set>

#include "iceberg/value.h"

// Whatever is not understood here becomes "true", which prunes nothing.
namespace reble {
namespace {

using Op = Filter::Op;

struct Literal {
  Kind kind = Kind::String;
  std::string text;
};

std::optional<Literal> constant_of(const Json& node) {
  const Json& constant = member(node, "value");
  const Json& value = member(constant, "value");
  const Json& type = member(constant, "type");
  const Json& id = member(type, "id");
  if (id == "VARCHAR" && value.is_string()) return Literal{Kind::String, value};
  if (id == "DOUBLE" && value.is_number()) return Literal{Kind::Double, dump_json(value)};
  if ((id != "INTEGER" && id != "BIGINT" && id != "DECIMAL") || !value.is_number_integer())
    return std::nullopt;
  const int scale = optional_member<int>(member(type, "type_info"), "scale").value_or(0);
  return Literal{Kind::Decimal,
                 to_text({.kind = Kind::Decimal, .scale = scale}, Int128{value.get<int64_t>()})};
}

std::optional<Literal> literal_of(const Json& node) {
  if (member(node, "class") == "CONSTANT") return constant_of(node);
  if (member(node, "class") != "CAST" || member(node.at("child"), "class") != "CONSTANT")
    return std::nullopt;
  const auto text = constant_of(node.at("child"));
  if (!text || text->kind != Kind::String) return std::nullopt;
  static const std::map<std::string, Kind> kinds{{"date", Kind::Date},
                                                 {"time", Kind::Time},
                                                 {"timestamp", Kind::Timestamp},
                                                 {"timestamp with time zone", Kind::TimestampTz},
                                                 {"timestamptz", Kind::TimestampTz}};
  const Json& type = node.at("cast_type");
  const std::string name = lower(type.at("id") == "UNBOUND" ? type.at("type_info").value("name", "")
                                                            : type.value("id", ""));
  if (name == "boolean" && (text->text == "t" || text->text == "f"))
    return Literal{Kind::Boolean, text->text == "t" ? "true" : "false"};
  const auto kind = kinds.find(name);
  return kind == kinds.end() ? std::nullopt : std::optional(Literal{kind->second, text->text});
}

class Translator {
 public:
  Translator(std::string table, const std::set<std::string>& joined)
      : table_(std::move(table)), joined_(joined) {}

  [[nodiscard]] Filter translate(const Json& node) const {
    const Json& type = member(node, "type");
    const Json& children = member(node, "children");
    if (type == "CONJUNCTION_AND" || type == "CONJUNCTION_OR") {
      Filter filter{.op = type == "CONJUNCTION_AND" ? Op::All : Op::Any};
      for (const Json& child : children) filter.parts.push_back(translate(child));
      return filter;
    }
    if (type == "COMPARE_IN") {
      Filter filter{.op = Op::Any};
      for (size_t i = 1; i < children.size(); ++i)
        filter.parts.push_back(compare(children[0], Op::Equal, children[i]));
      return filter.parts.empty() ? Filter() : filter;
    }
    if (type == "COMPARE_BETWEEN") {
      return {.op = Op::Between,
              .parts = {compare(node.at("input"), Op::GreaterOrEqual, node.at("lower")),
                        compare(node.at("input"), Op::LessOrEqual, node.at("upper"))}};
    }
    if (type == "OPERATOR_IS_NULL" || type == "OPERATOR_IS_NOT_NULL") {
      const auto column = column_of(children.at(0));
      return column ? Filter{.op = type == "OPERATOR_IS_NULL" ? Op::IsNull : Op::NotNull,
                             .column = *column}
                    : Filter();
    }
    return member(node, "class") == "COMPARISON" ? comparison(node) : Filter();
  }

 private:
  [[nodiscard]] Filter comparison(const Json& node) const {
    // Each with its mirror image, for a literal on the left.
    static const std::map<std::string, std::pair<Op, Op>> operators{
        {"COMPARE_EQUAL", {Op::Equal, Op::Equal}},
        {"COMPARE_LESSTHAN", {Op::Less, Op::Greater}},
        {"COMPARE_GREATERTHAN", {Op::Greater, Op::Less}},
        {"COMPARE_LESSTHANOREQUALTO", {Op::LessOrEqual, Op::GreaterOrEqual}},
        {"COMPARE_GREATERTHANOREQUALTO", {Op::GreaterOrEqual, Op::LessOrEqual}}};
    const auto known = operators.find(node.value("type", ""));
    if (known == operators.end()) return {};
    const Json& left = node.at("left");
    const Json& right = node.at("right");
    return column_of(left) ? compare(left, known->second.first, right)
                           : compare(right, known->second.second, left);
  }

  [[nodiscard]] Filter compare(const Json& column_node, Op op, const Json& literal_node) const {
    const auto column = column_of(column_node);
    const auto literal = literal_of(literal_node);
    return column && literal ? Filter{op, *column, literal->text, literal->kind} : Filter();
  }

  // A bare name is this table's if the table has it; were it another's too, it would not bind.
  [[nodiscard]] std::optional<std::string> column_of(const Json& node) const {
    if (member(node, "class") != "COLUMN_REF") return std::nullopt;
    const auto parts = node.at("column_names").get<Strings>();
    const bool ours = parts.size() == 1 ? !joined_.contains(lower(parts[0]))
                                        : parts.size() == 2 && same_name(parts[0], table_);
    return ours ? std::optional(parts.back()) : std::nullopt;
  }

  std::string table_;
  const std::set<std::string>& joined_;
};

// The tables of which a row that fails the WHERE clause can affect no other row.
void find_tables(const Json& source, std::vector<const Json*>& tables,
                 std::set<std::string>& joined) {
  if (source.contains("sample") || source.contains("column_name_alias")) return;
  if (member(source, "type") == "BASE_TABLE") tables.push_back(&source);
  const Json& pairing = member(source, "ref_type");
  if (member(source, "type") != "JOIN" || source.contains("alias") ||
      (pairing != "REGULAR" && pairing != "CROSS"))
    return;
  for (const Json& name : member(source, "using_columns"))
    joined.insert(lower(name.get<std::string>()));
  const Json& kind = member(source, "join_type");
  if (kind == "INNER" || kind == "LEFT" || kind == "SEMI" || kind == "ANTI")
    find_tables(source.at("left"), tables, joined);
  if (kind == "INNER") find_tables(source.at("right"), tables, joined);
}

}  // namespace

std::map<const Json*, Filter> filters_of_select(const Json& select) {
  std::map<const Json*, Filter> filters;
  if (!select.contains("where_clause") || select.contains("sample")) return filters;
  std::vector<const Json*> tables;
  std::set<std::string> joined;
  find_tables(member(select, "from_table"), tables, joined);
  for (const Json* table : tables) {
    filters[table] = Translator(table->value("alias", table->value("table_name", "")), joined)
                         .translate(select.at("where_clause"));
  }
  return filters;
}

}  // namespace reble
