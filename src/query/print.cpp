#include "query/print.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <span>
#include <utility>

#include "engine/duckdb/sql_text.h"
#include "query/expressions.h"
#include "query/print_values.h"

// Every name is quoted, and every operand that is not closed in itself is put in brackets, so that
// neither keywords nor precedence matter. Only long chains go without, since brackets nest.
namespace reble::syntax {
namespace {

constexpr std::string_view kPostfix = "__postfix";
constexpr auto kClockKeywords = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"});
constexpr auto kDateParts = std::to_array<std::string_view>(
    {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "dow", "doy", "epoch"});

// `words` are in the order of the enum.
template <typename Enum>
const char* keyword(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<size_t>(value)];
}

const char* comparator_sql(Comparator comparator) {
  return keyword(comparator, {" = ", " <> ", " < ", " > ", " <= ", " >= ", " IS DISTINCT FROM ",
                              " IS NOT DISTINCT FROM "});
}

bool is_operation(const Expr& node, Operation::Kind kind) {
  return is<Operation>(node) && as<Operation>(node)->kind == kind;
}

bool is_subscript(const Expr& node) {
  return is<Slice>(node) || is_operation(node, Operation::Kind::Element) ||
         is_operation(node, Operation::Kind::Field);
}

bool is_closed(const Expr& node) {
  if (const auto* literal = as<Literal>(node)) return !literal_sql(*literal).starts_with('-');
  if (const auto* call = as<Call>(node)) return !call->is_operator;
  if (const auto* subquery = as<Subquery>(node)) return subquery->kind == Subquery::Kind::Scalar;
  return is<ColumnRef>(node) || is<Cast>(node) || is<Case>(node) || is_subscript(node) ||
         is_operation(node, Operation::Kind::Coalesce);
}

// Whether "left op right" needs no brackets around `left`.
bool continues_chain(const Expr& left, const std::string& op) {
  const auto level = [](const std::string& name) {
    return name == "+" || name == "-" ? 1 : name == "*" || name == "/" ? 2 : name == "||" ? 3 : 0;
  };
  const auto* call = as<Call>(left);
  return call && call->is_operator && call->arguments.size() == 2 && level(op) != 0 &&
         level(op) == level(call->function.name);
}

// The 3 of "INTERVAL 3 DAY", from within its casts. Null for any other call.
const Ref<Expr>* interval_amount(const Call& call) {
  const auto* cast = call.is_interval ? as<Cast>(*call.arguments.at(0)) : nullptr;
  if (cast && !cast->type->is("DOUBLE")) {
    const bool truncates = calls(*cast->value, {"trunc"});
    cast = truncates ? as<Cast>(*as<Call>(*cast->value)->arguments.at(0)) : nullptr;
  }
  return cast ? &cast->value : nullptr;
}

// Whether a SELECT is what the parser makes of a bare VALUES, DESCRIBE or SHOW.
bool is_bare_source(const Select& select) {
  const Source& from = *select.from;
  const bool has_own_name = is<Values>(from) ? from.alias == "valueslist" : from.alias.empty();
  return (is<Values>(from) || is<Description>(from) || is<Listing>(from)) && has_own_name &&
         from.column_aliases.empty() && !from.sample &&
         select == Select{.items = {Expr{Star()}}, .from = select.from};
}

class Printer {
 public:
  std::string text;
  PrintedSpans* spans = nullptr;

  void put(const Query& node) {
    ctes(node.ctes);
    std::visit([this](const auto& kind) { this->print(kind); }, node.node);
    list(" ORDER BY ", node.order);
    if (!node.limit) return;
    if (node.limit->count)
      out(" LIMIT (", node.limit->count, node.limit->is_percentage ? ") %" : ")");
    if (node.limit->offset) out(" OFFSET (", node.limit->offset, ")");
  }

 private:
  template <typename... Parts>
  void out(const Parts&... parts) {
    (put(parts), ...);
  }

  void put(std::string_view words) { text += words; }
  void put(const Ref<Query>& node) { put(*node); }
  void put(const Ref<Expr>& node) {
    if (node) placed(*node);
  }
  // An expression or a source.
  template <typename Node>
  void placed(const Node& node) {
    const size_t from = text.size();
    std::visit([this](const auto& kind) { this->print(kind); }, node.node);
    if (spans && node.place.offset) spans->push_back({from, text.size(), node.place});
  }
  void put(const SortKey& key) {
    out(key.value, keyword(key.direction, {"", " ASC", " DESC"}),
        keyword(key.nulls, {"", " NULLS FIRST", " NULLS LAST"}));
  }

  // Nothing at all for no items.
  template <typename Items, typename Each>
  void list(std::string_view before, const Items& items, std::string_view after, const Each& each,
            std::string_view separator = ", ") {
    for (const auto& item : items) {
      put(std::exchange(before, separator));
      each(item);
    }
    if (!items.empty()) put(after);
  }

  template <typename Items>
  void list(std::string_view before, const Items& items, std::string_view after = {}) {
    list(before, items, after, [this](const auto& item) { this->put(item); });
  }

  void clause(std::string_view before, const Ref<Expr>& node, std::string_view after = {}) {
    if (node) out(before, node, after);
  }

  void alias(const std::string& name) {
    if (!name.empty()) out(" AS ", sql::name(name));
  }

  void aliased(std::string_view before, const Exprs& items, std::string_view after = {}) {
    list(before, items, after, [this](const Ref<Expr>& item) {
      put(item);
      alias(item->alias);
    });
  }

  void column_list(const Strings& names) {
    if (!names.empty()) out("(", names_sql(names), ")");
  }

  // Expressions

  void operand(const Ref<Expr>& node) { is_closed(*node) ? put(node) : out("(", node, ")"); }
  void subscripted(const Ref<Expr>& node) { is_subscript(*node) ? put(node) : out("(", node, ")"); }

  void print(const Literal& node) { put(literal_sql(node)); }
  void print(const ColumnRef& node) {
    const bool is_keyword =
        node.parts.size() == 1 && std::ranges::contains(kClockKeywords, lower(node.parts[0]));
    put(is_keyword ? node.parts[0] : names_sql(node.parts, "."));
  }
  void print(const PositionRef& node) { out("#", std::to_string(node.position)); }
  void print(const DefaultValue& /*node*/) { put("DEFAULT"); }
  void print(const Parameter& node) {
    out("$", parse_number<uint64_t>(node.name) ? node.name : sql::name(node.name));
  }

  void print(const Star& node) {
    if (node.is_columns) put("COLUMNS(");
    if (!node.table.empty()) out(sql::name(node.table), ".");
    node.pattern ? put(node.pattern) : put("*");
    list(" EXCLUDE (", node.excluded, ")", [&](const Strings& one) { put(names_sql(one, ".")); });
    list(" REPLACE (", node.replaced, ")", [&](const Star::Replacement& one) {
      put(one.value);
      alias(one.column);
    });
    list(" RENAME (", node.renamed, ")", [&](const Star::Renaming& one) {
      put(names_sql(one.column, "."));
      alias(one.name);
    });
    if (node.is_columns) put(")");
  }

  void print_operator(const std::string& op, const Exprs& operands) {
    if (op.ends_with(kPostfix)) {
      operand(operands.front());
      out(" ", std::string_view(op).substr(0, op.size() - kPostfix.size()));
      return;
    }
    if (operands.size() == 2)
      continues_chain(*operands.front(), op) ? put(operands.front()) : operand(operands.front());
    out(operands.size() == 2 ? " " : "", op, " ");
    operand(operands.back());
  }

  // The syntax that the parser makes such a call of, since other engines know only that. Returns
  // whether it has any.
  bool print_as_syntax(const Call& node) {
    const std::string& name = node.function.name;
    const Exprs& all = node.arguments;
    if (node != Call{{.schema = "main", .name = name}, all}) return false;
    const auto named =
        std::ranges::count_if(all, [](const Ref<Expr>& one) { return !one->alias.empty(); });
    if (name == "struct_pack" && named > 0 && named == std::ssize(all)) {
      list("{", all, "}", [this](const Ref<Expr>& one) { out(sql::text(one->alias), ": ", one); });
      return true;
    }
    if (name == "list_value" && all.empty()) put("[]");
    if (named > 0 || all.empty()) return name == "list_value" && all.empty();
    const std::string* part = text_of(*all[0]);
    if (name == "list_value") {
      list("[", all, "]");
    } else if (name == "trim" || name == "substring") {
      list(name + "(", all, ")");
    } else if (name == "date_part" && all.size() == 2 && part &&
               std::ranges::contains(kDateParts, *part)) {
      out("EXTRACT(", *part, " FROM ", all[1], ")");
    } else if (name == "position" && all.size() == 2) {
      out("POSITION((", all[1], ") IN (", all[0], "))");
    } else if ((name == "ltrim" || name == "rtrim") && all.size() == 1) {
      out(name == "ltrim" ? "TRIM(LEADING FROM " : "TRIM(TRAILING FROM ", all[0], ")");
    } else {
      return false;
    }
    return true;
  }

  void print(const Call& node, bool ignores_nulls = false, bool has_window = false) {
    if (node.is_operator) {
      print_operator(node.function.name, node.arguments);
      return;
    }
    if (const Ref<Expr>* amount = interval_amount(node)) {
      const auto* count = as<Literal>(**amount);
      const bool is_bare = count && count->type->is("INTEGER") && is_closed(**amount);
      out(is_bare ? "INTERVAL " : "INTERVAL (", *amount, is_bare ? " " : ") ",
          std::string_view(node.function.name).substr(3));
      return;
    }
    if (!has_window && print_as_syntax(node)) return;
    if (node.arguments.empty() && !node.is_distinct && node.order.empty() && !ignores_nulls &&
        node.function == QualifiedName{.name = has_window ? "count" : "count_star"}) {
      put("count(*");
    } else {
      out(names_sql(node.function.parts(), "."), node.is_distinct ? "(DISTINCT " : "(");
    }
    list("", node.arguments, "", [&](const Ref<Expr>& argument) {
      if (!argument->alias.empty()) out(sql::name(argument->alias), " := ");
      put(argument);
    });
    list(" ORDER BY ", node.order);
    put(ignores_nulls ? " IGNORE NULLS)" : ")");
    clause(" FILTER (WHERE ", node.filter, ")");
    if (node.exports_state) put(" EXPORT_STATE");
  }

  void bound(const Frame::Bound& node, const char* unbounded) {
    if (node.distance) operand(node.distance);
    put(keyword(node.edge, {unbounded, "CURRENT ROW", " PRECEDING", " FOLLOWING"}));
  }

  void print(const Window& node) {
    print(node.call, node.ignores_nulls, true);
    put(" OVER (");
    list("PARTITION BY ", node.partitions);
    list(" ORDER BY ", node.order);
    if (node.frame == Frame()) {
      put(")");
      return;
    }
    out(keyword(node.frame.unit, {" ROWS", " RANGE", " GROUPS"}), " BETWEEN ");
    bound(node.frame.start, "UNBOUNDED PRECEDING");
    put(" AND ");
    bound(node.frame.end, "UNBOUNDED FOLLOWING");
    put(keyword(node.frame.exclusion,
                {")", " EXCLUDE CURRENT ROW)", " EXCLUDE GROUP)", " EXCLUDE TIES)"}));
  }

  void print(const Comparison& node) {
    // The parser makes a literal of TRUE only after IS.
    const auto* literal = as<Literal>(*node.right);
    const auto* cast = as<Cast>(*node.left);
    const bool is_negated = node.comparator == Comparator::Distinct;
    if (literal && std::holds_alternative<bool>(literal->value) && cast && !cast->is_try &&
        cast->type->is("BOOLEAN") && (is_negated || node.comparator == Comparator::NotDistinct)) {
      operand(cast->value);
      out(is_negated ? " IS NOT " : " IS ", node.right);
      return;
    }
    operand(node.left);
    put(comparator_sql(node.comparator));
    operand(node.right);
  }

  void print(const Between& node) {
    operand(node.value);
    put(" BETWEEN ");
    operand(node.low);
    put(" AND ");
    operand(node.high);
  }

  void print(const Operation& node) {
    using enum Operation::Kind;
    const Exprs& all = node.operands;
    const auto each = [this](const Ref<Expr>& one) { operand(one); };
    switch (node.kind) {
      case And: list("", all, "", each, " AND "); break;
      case Or: list("", all, "", each, " OR "); break;
      case Not: list("NOT ", all, "", each); break;
      case IsNull: list("", all, " IS NULL", each); break;
      case IsNotNull: list("", all, " IS NOT NULL", each); break;
      case In:
      case NotIn:
        operand(all.front());
        // Without the comma, a lone subquery would give the whole list.
        list(node.kind == In ? " IN (" : " NOT IN (", std::span(all).subspan(1),
             all.size() == 2 && is<Subquery>(*all.back()) ? ",)" : ")");
        break;
      case Coalesce: list("COALESCE(", all, ")"); break;
      case Try: list("TRY(", all, ")"); break;
      case Unpack: list("UNPACK(", all, ")"); break;
      case Grouping:
      case Array:
        put(node.kind == Array ? "ARRAY[" : "GROUPING(");
        list("", all);
        put(node.kind == Array ? "]" : ")");
        break;
      case Element:
        subscripted(all.front());
        out("[", all.back(), "]");
        break;
      case Field:
        subscripted(all.front());
        out(".", sql::name(*text_of(*all.back())));
        break;
    }
  }

  void print(const Slice& node) {
    subscripted(node.list);
    put("[");
    if (node.begin) operand(node.begin);
    put(node.step && !node.end ? " : -" : " : ");
    if (node.end) operand(node.end);
    clause(" : ", node.step);
    put("]");
  }

  void print(const Case& node) {
    put("CASE");
    for (const Case::Branch& branch : node.branches)
      out(" WHEN ", branch.condition, " THEN ", branch.result);
    clause(" ELSE ", node.otherwise);
    put(" END");
  }

  void print(const Cast& node) {
    const std::string* truth = node.type->is("BOOLEAN") ? text_of(*node.value) : nullptr;
    if (truth != nullptr && !node.is_try && (*truth == "t" || *truth == "f")) {
      put(*truth == "t" ? "TRUE" : "FALSE");
      return;
    }
    if (node.is_date_call && node.type->is("DATE") && !node.is_try) {
      out("date(", node.value, ")");
      return;
    }
    out(node.is_try ? "TRY_CAST(" : "CAST(", node.value, " AS ", type_sql(*node.type), ")");
  }

  void print(const Collate& node) {
    operand(node.value);
    out(" COLLATE ", names_sql(split(node.collation, '.'), "."));
  }

  void print(const Lambda& node) {
    if (node.is_arrow) {
      operand(node.parameters);
      put(" -> ");
    } else if (const auto* several = as<Call>(*node.parameters)) {
      list("LAMBDA ", several->arguments, " : ");
    } else {
      out("LAMBDA ", node.parameters, " : ");
    }
    operand(node.body);
  }

  void print(const Subquery& node) {
    if (node.kind == Subquery::Kind::Any) {
      operand(node.value);
      node.comparator == Comparator::Equal ? put(" IN ")
                                           : out(comparator_sql(node.comparator), "ANY ");
    }
    out(node.kind == Subquery::Kind::Exists ? "EXISTS (" : "(", node.query, ")");
  }

  // Sources

  void sample(std::string_view before, const std::optional<Sample>& taken) {
    if (!taken) return;
    put(std::format("{} {}({} {})", before,
                    keyword(taken->method, {"system", "bernoulli", "reservoir"}),
                    taken->is_percentage ? std::format("{:.17e}", taken->size)
                                         : std::format("{:.0f}", taken->size),
                    taken->is_percentage ? "PERCENT" : "ROWS"));
    if (taken->seed) out(" REPEATABLE (", std::to_string(*taken->seed), ")");
  }

  void put(const Ref<Source>& node) {
    const bool is_statement = is<Values>(*node) || is<Description>(*node) || is<Listing>(*node);
    if (is_statement) put("(");
    placed(*node);
    if (is_statement) put(")");
    alias(node->alias);
    column_list(node->column_aliases);
    if (const NamedSource* table = named(*node); table && table->at)
      out(" AT (", table->at_unit, " => ", table->at, ")");
    sample(" TABLESAMPLE", node->sample);
  }

  void print(const OneRow& /*node*/) { put("(SELECT NULL)"); }
  void print(const NamedSource& node) { put(names_sql(node.name.parts(), ".")); }
  void print(const DerivedTable& node) { out("(", node.query, ")"); }
  void print(const TableFunction& node) {
    out(node.call, node.has_ordinality ? " WITH ORDINALITY" : "");
  }
  void print(const Values& node) {
    list("VALUES ", node.rows, "", [this](const Exprs& row) { list("(", row, ")"); });
  }
  void print(const Description& node) {
    out(node.is_summary ? "SUMMARIZE " : "DESCRIBE ", node.query);
  }
  void print(const Listing& node) {
    out("SHOW ",
        keyword(node.subject,
                {"TABLES FROM ", "TABLES", "ALL TABLES", "DATABASES", "SCHEMAS", "VARIABLES"}),
        names_sql(QualifiedName{node.catalog, node.schema}.parts(), "."));
  }

  void bracketed(const Ref<Source>& node) { is<Join>(*node) ? out("(", node, ")") : put(node); }

  void print(const Join& node) {
    out(node.left, keyword(node.pairing, {"", " NATURAL", " CROSS", " POSITIONAL", " ASOF"}),
        keyword(node.kind, {"", " LEFT", " RIGHT", " FULL", " SEMI", " ANTI"}), " JOIN ");
    bracketed(node.right);
    clause(" ON ", node.condition);
    if (!node.using_columns.empty()) out(" USING (", names_sql(node.using_columns), ")");
  }

  // Commas can stand only at the top of a FROM clause.
  void from_list(const Ref<Source>& node) {
    const auto* joined = as<Join>(*node);
    if (!joined || !joined->is_comma) {
      put(node);
      return;
    }
    from_list(joined->left);
    out(", ", joined->right);
  }

  void axis(const Pivot::Axis& node) {
    put(" ");
    list("(", node.values, ")", [this](const Ref<Expr>& value) { out("(", value, ")"); });
    column_list(node.name_columns);
    out(" IN ", node.enum_type.empty() ? "" : sql::name(node.enum_type));
    list("(", node.entries, ")", [this](const Pivot::Entry& entry) {
      entry.pattern ? put(entry.pattern) : put(literals_sql(entry.values));
      alias(entry.alias);
    });
  }

  void print(const Pivot& node) {
    bracketed(node.source);
    put(node.value_columns.empty() ? " PIVOT ("
        : node.includes_nulls      ? " UNPIVOT INCLUDE NULLS ("
                                   : " UNPIVOT (");
    aliased("", node.aggregates);
    column_list(node.value_columns);
    put(" FOR");
    for (const Pivot::Axis& one : node.axes) axis(one);
    if (!node.groups.empty()) out(" GROUP BY ", names_sql(node.groups));
    put(")");
  }

  // Queries

  void ctes(const std::vector<Cte>& all) {
    const bool recurs =
        std::ranges::any_of(all, [](const Cte& cte) { return is<Recursion>(*cte.query); });
    list(recurs ? "WITH RECURSIVE " : "WITH ", all, " ", [&](const Cte& cte) {
      const auto* recursion = as<Recursion>(*cte.query);
      put(sql::name(cte.name));
      column_list(cte.columns);
      aliased(" USING KEY (", recursion ? recursion->key : cte.key, ")");
      put(!cte.is_materialised   ? " AS ("
          : *cte.is_materialised ? " AS MATERIALIZED ("
                                 : " AS NOT MATERIALIZED (");
      // Under WITH RECURSIVE, any UNION would be taken for a recursion.
      const auto* operation = as<SetOperation>(*cte.query);
      const bool hides = recurs && operation && operation->kind == SetOperation::Kind::Union;
      out(hides ? "SELECT * FROM (" : "", cte.query, hides ? "))" : ")");
    });
  }

  void grouping(const Select& node) {
    if (node.groups_by_all) put(" GROUP BY ALL");
    if (node.grouping_sets.size() == 1 && !node.group_by.empty()) {
      list(" GROUP BY ", node.group_by);
      return;
    }
    list(" GROUP BY GROUPING SETS (", node.grouping_sets, ")", [&](const std::vector<size_t>& set) {
      put("(");
      list("", set, "", [&](size_t position) { put(node.group_by.at(position)); });
      put(")");
    });
  }

  void print(const Select& node) {
    if (is_bare_source(node)) {
      std::visit([this](const auto& kind) { this->print(kind); }, node.from->node);
      return;
    }
    put(node.is_distinct ? "SELECT DISTINCT" : "SELECT");
    list(" ON (", node.distinct_on, ")");
    aliased(" ", node.items);
    if (!is<OneRow>(*node.from)) {
      put(" FROM ");
      from_list(node.from);
    }
    clause(" WHERE ", node.where);
    grouping(node);
    clause(" HAVING ", node.having);
    clause(" QUALIFY ", node.qualify);
    sample(" USING SAMPLE", node.sample);
  }

  void print(const SetOperation& node) {
    std::string between = keyword(node.kind, {" UNION ", " UNION ", " EXCEPT ", " INTERSECT "});
    if (node.keeps_duplicates) between += "ALL ";
    if (node.kind == SetOperation::Kind::UnionByName) between += "BY NAME ";
    list("", node.inputs, "", [this](const Ref<Query>& input) { out("(", input, ")"); }, between);
  }

  void print(const Recursion& node) {
    out("(", node.start, node.keeps_duplicates ? ") UNION ALL (" : ") UNION (", node.step, ")");
  }
};

}  // namespace

std::string to_sql(const Query& query, PrintedSpans* spans) {
  Printer printer{.spans = spans};
  printer.put(query);
  return std::move(printer.text);
}

}  // namespace reble::syntax
