#include "query/fingerprint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "base/ids.h"
#include "query/shape_text.h"
#include "query/trees.h"

// The format is frozen: its keys, words and order are those that version 1 hashed, whatever DuckDB
// calls things now. Something new may be written only for queries that could not be read before.
// Folding too little only costs a rebuild; folding too much would hide an edit.
namespace reble::syntax {
namespace {

std::string window_word(const std::string& function) {
  static const std::map<std::string_view, const char*> words{{"rank", "RANK"},
                                                             {"rank_dense", "RANK_DENSE"},
                                                             {"dense_rank", "RANK_DENSE"},
                                                             {"percent_rank", "PERCENT_RANK"},
                                                             {"row_number", "ROW_NUMBER"},
                                                             {"first", "FIRST_VALUE"},
                                                             {"first_value", "FIRST_VALUE"},
                                                             {"last", "LAST_VALUE"},
                                                             {"last_value", "LAST_VALUE"},
                                                             {"nth_value", "NTH_VALUE"},
                                                             {"cume_dist", "CUME_DIST"},
                                                             {"lead", "LEAD"},
                                                             {"lag", "LAG"},
                                                             {"ntile", "NTILE"},
                                                             {"fill", "FILL"}};
  const auto word = words.find(function);
  return std::string("WINDOW_") + (word == words.end() ? "AGGREGATE" : word->second);
}

std::string bound_word(const Frame& frame, const Frame::Bound& bound, const char* unbounded) {
  constexpr std::array kEdges{"", "CURRENT_ROW_", "EXPR_PRECEDING_", "EXPR_FOLLOWING_"};
  constexpr std::array kUnits{"ROWS", "RANGE", "GROUPS"};
  if (bound.edge == Frame::Edge::Unbounded) return unbounded;
  return std::string(kEdges.at(std::to_underlying(bound.edge))) +
         kUnits.at(std::to_underlying(frame.unit));
}

const char* comparator_word(Comparator comparator) {
  constexpr std::array kWords{
      "COMPARE_EQUAL",         "COMPARE_NOTEQUAL",          "COMPARE_LESSTHAN",
      "COMPARE_GREATERTHAN",   "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHANOREQUALTO",
      "COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM"};
  return kWords.at(std::to_underlying(comparator));
}

const char* operation_word(Operation::Kind kind) {
  constexpr std::array kWords{"CONJUNCTION_AND",  "CONJUNCTION_OR",       "OPERATOR_NOT",
                              "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL", "COMPARE_IN",
                              "COMPARE_NOT_IN",   "OPERATOR_COALESCE",    "OPERATOR_TRY",
                              "OPERATOR_UNPACK",  "GROUPING_FUNCTION",    "ARRAY_CONSTRUCTOR",
                              "ARRAY_EXTRACT",    "STRUCT_EXTRACT"};
  return kWords.at(std::to_underlying(kind));
}

// There a column's spelling can end up in the rows.
bool names_become_values(const Call& call) {
  const std::string& name = call.function.name;
  const auto is_unnamed = [](const Ref<Expr>& argument) { return argument->alias.empty(); };
  return name == "alias" || ((name == "struct_pack" || name == "struct_insert") &&
                             std::ranges::any_of(call.arguments, is_unnamed));
}

const Ref<Expr>& open_slice_end() {
  static const Ref<Expr> empty_list =
      Expr{Literal{DataType{.form = DataType::Form::List,
                            .name = {.name = "LIST"},
                            .members = {{"", DataType{.name = {.name = "INTEGER"}}}}},
                   std::vector<Literal>()}};
  return empty_list;
}

// The format has list(a ORDER BY a) as a sort of list(a).
std::optional<Call> as_sorted_list(Call call) {
  constexpr std::array kDirections{"ORDER_DEFAULT", "ASCENDING", "DESCENDING"};
  constexpr std::array kNulls{"ORDER_DEFAULT", "NULLS FIRST", "NULLS LAST"};
  if (call.function.name != "list" || call.order.size() != 1 ||
      call.arguments != Exprs{call.order[0].value})
    return std::nullopt;
  const SortKey key = std::exchange(call.order, {}).front();
  return Call{{call.function.catalog, call.function.schema, "list_sort"},
              {Expr{call}, text_literal(kDirections.at(std::to_underlying(key.direction))),
               text_literal(kNulls.at(std::to_underlying(key.nulls)))}};
}

class ShapeWriter : public ShapeText {
 public:
  explicit ShapeWriter(std::set<std::string> qualifiers) : qualifiers_(std::move(qualifiers)) {}

  // An expression, a source or a query.
  template <typename Node>
  void node(std::string_view key, const Node& whole) {
    open(key);
    std::visit([&](const auto& kind) { this->write(whole, kind); }, whole.node);
    close();
  }

 private:
  template <typename Node>
  void child(std::string_view key, const Ref<Node>& ref) {
    if (ref) node(key, *ref);
  }

  void children(std::string_view key, std::span<const Ref<Expr>> refs) {
    list(key, refs, [&](const Ref<Expr>& ref) { child({}, ref); });
  }

  void statement(std::string_view key, const Ref<Query>& query) {
    open(key);
    child("node", query);
    close();
  }

  void sort_keys(std::string_view key, const SortKeys& keys) {
    list(key, keys, [&](const SortKey& one) {
      open();
      choice("type", one.direction, {"ORDER_DEFAULT", "ASCENDING", "DESCENDING"});
      choice("null_order", one.nulls, {"ORDER_DEFAULT", "NULLS FIRST", "NULLS LAST"});
      child("expression", one.value);
      close();
    });
  }

  void order_by(std::string_view key, const SortKeys& keys) {
    open(key);
    text("type", "ORDER_MODIFIER");
    sort_keys("orders", keys);
    close();
  }

  // Expressions

  void head(const Expr& whole, std::string_view family, std::string_view kind = {}) {
    text("class", family);
    text("type", kind.empty() ? family : kind);
    text("alias", whole.alias);
  }

  void write(const Expr& whole, const Literal& value) {
    head(whole, "CONSTANT", "VALUE_CONSTANT");
    literal("value", value);
  }

  // Whatever follows the column may be a JSON key, whose case matters.
  void write(const Expr& whole, const ColumnRef& column) {
    head(whole, "COLUMN_REF");
    if (!folds) {
      texts("column_names", column.parts);
      return;
    }
    // "t.t.Key" may be a key of t's column t, so only the first part is trusted as a table.
    const size_t folded = qualifiers_.contains(lower(column.parts.front())) ? 2 : 1;
    for (size_t i = 0; i < column.parts.size(); ++i)
      raw(i == 0 ? "column_names" : "",
          in_json_quotes(i < folded ? lower(column.parts[i]) : column.parts[i]));
  }

  void write(const Expr& whole, const PositionRef& ref) {
    head(whole, "POSITIONAL_REFERENCE");
    raw("index", std::to_string(ref.position) + ',');
  }

  void write(const Expr& whole, const Parameter& parameter) {
    head(whole, "PARAMETER", "VALUE_PARAMETER");
    text("identifier", parameter.name);
  }

  void write(const Expr& whole, const DefaultValue& /*value*/) {
    head(whole, "DEFAULT", "VALUE_DEFAULT");
  }

  void column_name(std::string_view key, Strings parts) {
    parts.insert(parts.begin(), 4 - parts.size(), "");
    open(key);
    name("catalog", parts[0]);
    name("schema", parts[1]);
    text("table", parts[2]);
    text("column", parts[3]);
    close();
  }

  void write(const Expr& whole, const Star& star) {
    Strings bare;
    std::vector<Strings> qualified;
    for (const Strings& parts : star.excluded) {
      if (parts.size() == 1) bare.push_back(parts.front());
      if (parts.size() > 1) qualified.push_back(parts);
    }
    head(whole, "STAR");
    name("relation_name", star.table);
    names("exclude_list", bare);
    list("replace_list", star.replaced, [&](const Star::Replacement& one) {
      open();
      text("key", one.column);
      child("value", one.value);
      close();
    });
    flag("columns", star.is_columns);
    child("expr", star.pattern);
    list("qualified_exclude_list", qualified, [&](const Strings& one) { column_name({}, one); });
    list("rename_list", star.renamed, [&](const Star::Renaming& one) {
      open();
      column_name("key", one.column);
      text("value", one.name);
      close();
    });
  }

  void arguments(const Call& call, size_t count) {
    const bool folded = std::exchange(folds, folds && !names_become_values(call));
    children("children", std::span(call.arguments).first(count));
    folds = folded;
  }

  void write(const Expr& whole, const Call& call) {
    if (const auto sorted = call.order.empty() ? std::nullopt : as_sorted_list(call)) {
      write(whole, *sorted);
      return;
    }
    head(whole, "FUNCTION");
    name("function_name", call.function.name);
    name("schema", call.function.schema);
    arguments(call, call.arguments.size());
    child("filter", call.filter);
    order_by("order_bys", call.order);
    flag("distinct", call.is_distinct);
    flag("is_operator", call.is_operator);
    flag("export_state", call.exports_state);
    name("catalog", call.function.catalog);
  }

  void write(const Expr& whole, const Window& window) {
    const Call& call = window.call;
    const Frame& frame = window.frame;
    const size_t count = call.arguments.size();
    const bool shifts = call.function.name == "lead" || call.function.name == "lag";
    head(whole, "WINDOW", window_word(call.function.name));
    name("function_name", call.function.name);
    name("schema", call.function.schema);
    name("catalog", call.function.catalog);
    arguments(call, shifts ? std::min<size_t>(count, 1) : count);
    children("partitions", window.partitions);
    sort_keys("orders", window.order);
    text("start", bound_word(frame, frame.start, "UNBOUNDED_PRECEDING"));
    text("end", bound_word(frame, frame.end, "UNBOUNDED_FOLLOWING"));
    child("start_expr", frame.start.distance);
    child("end_expr", frame.end.distance);
    if (shifts && count > 1) child("offset_expr", call.arguments[1]);
    if (shifts && count > 2) child("default_expr", call.arguments[2]);
    flag("ignore_nulls", window.ignores_nulls);
    child("filter_expr", call.filter);
    choice("exclude_clause", frame.exclusion, {"NO_OTHER", "CURRENT_ROW", "GROUP", "TIES"});
    flag("distinct", call.is_distinct);
    sort_keys("arg_orders", call.order);
  }

  void write(const Expr& whole, const Comparison& comparison) {
    head(whole, "COMPARISON", comparator_word(comparison.comparator));
    child("left", comparison.left);
    child("right", comparison.right);
  }

  void write(const Expr& whole, const Between& between) {
    head(whole, "BETWEEN", "COMPARE_BETWEEN");
    child("input", between.value);
    child("lower", between.low);
    child("upper", between.high);
  }

  void write(const Expr& whole, const Operation& operation) {
    const bool is_conjunction =
        operation.kind == Operation::Kind::And || operation.kind == Operation::Kind::Or;
    head(whole, is_conjunction ? "CONJUNCTION" : "OPERATOR", operation_word(operation.kind));
    children("children", operation.operands);
  }

  void write(const Expr& whole, const Slice& slice) {
    head(whole, "OPERATOR", "ARRAY_SLICE");
    children("children", std::array{slice.list, slice.begin ? slice.begin : open_slice_end(),
                                    slice.end ? slice.end : open_slice_end(), slice.step});
  }

  void write(const Expr& whole, const Case& cases) {
    head(whole, "CASE", "CASE_EXPR");
    list("case_checks", cases.branches, [&](const Case::Branch& branch) {
      open();
      child("when_expr", branch.condition);
      child("then_expr", branch.result);
      close();
    });
    child("else_expr", cases.otherwise);
  }

  void write(const Expr& whole, const Cast& cast) {
    head(whole, "CAST", "OPERATOR_CAST");
    child("child", cast.value);
    type("cast_type", *cast.type);
    flag("try_cast", cast.is_try);
  }

  void write(const Expr& whole, const Collate& collate) {
    head(whole, "COLLATE");
    child("child", collate.value);
    name("collation", collate.collation);
  }

  void write(const Expr& whole, const Lambda& lambda) {
    head(whole, "LAMBDA");
    child("lhs", lambda.parameters);
    child("expr", lambda.body);
  }

  void write(const Expr& whole, const Subquery& subquery) {
    head(whole, "SUBQUERY");
    choice("subquery_type", subquery.kind, {"SCALAR", "EXISTS", "ANY"});
    statement("subquery", subquery.query);
    child("child", subquery.value);
    text("comparison_type", subquery.value ? comparator_word(subquery.comparator) : "INVALID");
  }

  // Sources

  void sample(const std::optional<Sample>& taken) {
    if (!taken) return;
    Literal size{DataType{.name = {.name = taken->is_percentage ? "DOUBLE" : "BIGINT"}},
                 taken->size};
    if (!taken->is_percentage) size.value = static_cast<Int128>(taken->size);
    open("sample");
    literal("sample_size", size);
    flag("is_percentage", taken->is_percentage);
    choice("method", taken->method, {"System", "Bernoulli", "Reservoir"});
    number("seed", taken->seed.value_or(-1));
    close();
  }

  void head(const Source& whole, std::string_view kind) {
    text("type", kind);
    name("alias", whole.alias);
    sample(whole.sample);
  }

  void write(const Source& whole, const OneRow& /*row*/) { head(whole, "EMPTY"); }

  void write(const Source& whole, const NamedSource& table) {
    head(whole, "BASE_TABLE");
    name("schema_name", table.name.schema);
    const bool may_be_file = table.name.name.find_first_of("./") != std::string::npos;
    may_be_file ? text("table_name", table.name.name) : name("table_name", table.name.name);
    texts("column_name_alias", whole.column_aliases);
    name("catalog_name", table.name.catalog);
    if (!table.at) return;
    open("at_clause");
    text("unit", table.at_unit);
    child("expr", table.at);
    close();
  }

  void write(const Source& whole, const Values& values) {
    head(whole, "EXPRESSION_LIST");
    list("values", values.rows, [&](const Exprs& row) { children({}, row); });
  }

  void write(const Source& whole, const DerivedTable& table) {
    head(whole, "SUBQUERY");
    statement("subquery", table.query);
    texts("column_name_alias", whole.column_aliases);
  }

  void write(const Source& whole, const TableFunction& function) {
    head(whole, "TABLE_FUNCTION");
    child("function", function.call);
    texts("column_name_alias", whole.column_aliases);
    choice("with_ordinality", function.has_ordinality, {"WITHOUT_ORDINALITY", "WITH_ORDINALITY"});
  }

  void write(const Source& whole, const Join& joined) {
    head(whole, "JOIN");
    child("left", joined.left);
    child("right", joined.right);
    child("condition", joined.condition);
    choice("join_type", joined.kind, {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
    choice("ref_type", joined.pairing, {"REGULAR", "NATURAL", "CROSS", "POSITIONAL", "ASOF"});
    names("using_columns", joined.using_columns);
    flag("delim_flipped", false);
  }

  void write(const Source& whole, const Pivot& pivot) {
    head(whole, "PIVOT");
    child("source", pivot.source);
    children("aggregates", pivot.aggregates);
    texts("unpivot_names", pivot.value_columns);
    const bool folded = std::exchange(folds, false);  // These names become values.
    list("pivots", pivot.axes, [&](const Pivot::Axis& axis) {
      open();
      children("pivot_expressions", axis.values);
      texts("unpivot_names", axis.name_columns);
      list("entries", axis.entries, [&](const Pivot::Entry& entry) {
        open();
        literals("values", entry.values);
        child("star_expr", entry.pattern);
        text("alias", entry.alias);
        close();
      });
      text("pivot_enum", axis.enum_type);
      close();
    });
    folds = folded;
    texts("groups", pivot.groups);
    texts("column_name_alias", whole.column_aliases);
    flag("include_nulls", pivot.includes_nulls);
  }

  void write(const Source& whole, const Description& description) {
    head(whole, "SHOW_REF");
    child("query", description.query);
    choice("show_type", description.is_summary, {"DESCRIBE", "SUMMARY"});
  }

  void write(const Source& whole, const Listing& listing) {
    constexpr std::array kSubjects{"",
                                   R"("tables")",
                                   "__show_tables_expanded",
                                   R"("databases")",
                                   R"("schemas")",
                                   R"("variables")"};
    head(whole, "SHOW_REF");
    name("table_name", kSubjects.at(std::to_underlying(listing.subject)));
    text("show_type",
         listing.subject == Listing::Subject::TablesIn ? "SHOW_FROM" : "SHOW_UNQUALIFIED");
    name("catalog_name", listing.catalog);
    name("schema_name", listing.schema);
  }

  // Queries

  void modifiers(const Query& whole) {
    const auto* select = as<Select>(whole);
    const bool is_distinct = select && select->is_distinct;
    if (!is_distinct && whole.order.empty() && !whole.limit) return;
    open("modifiers");
    if (is_distinct) {
      open();
      text("type", "DISTINCT_MODIFIER");
      children("distinct_on_targets", select->distinct_on);
      close();
    }
    if (!whole.order.empty()) order_by({}, whole.order);
    if (whole.limit) {
      open();
      choice("type", whole.limit->is_percentage, {"LIMIT_MODIFIER", "LIMIT_PERCENT_MODIFIER"});
      child("limit", whole.limit->count);
      child("offset", whole.limit->offset);
      close();
    }
    close();
  }

  void head(const Query& whole, std::string_view kind) {
    text("type", kind);
    modifiers(whole);
    if (whole.ctes.empty()) return;
    open("cte_map");
    list("map", whole.ctes, [&](const Cte& cte) {
      open();
      name("key", cte.name);
      open("value");
      texts("aliases", cte.columns);
      statement("query", cte.query);
      text("materialized", "CTE_MATERIALIZE_DEFAULT");
      children("key_targets", cte.key);
      close();
      close();
    });
    close();
  }

  void write(const Query& whole, const Select& select) {
    head(whole, "SELECT_NODE");
    children("select_list", select.items);
    child("from_table", select.from);
    child("where_clause", select.where);
    children("group_expressions", select.group_by);
    list("group_sets", select.grouping_sets, [&](const std::vector<size_t>& set) {
      list({}, set, [&](size_t position) { number({}, static_cast<int64_t>(position)); });
    });
    // The lists above leave out what is empty, and each empty set adds a row for the grand total.
    if (const auto totals = std::ranges::count(select.grouping_sets, std::vector<size_t>());
        totals > 0 && select.grouping_sets.size() > 1)
      number("grand_totals", totals);
    choice("aggregate_handling", select.groups_by_all, {"STANDARD_HANDLING", "FORCE_AGGREGATES"});
    child("having", select.having);
    sample(select.sample);
    child("qualify", select.qualify);
  }

  void pair(const SetOperation& operation, std::span<const Ref<Query>> inputs, size_t left) {
    choice("setop_type", operation.kind, {"UNION", "UNION_BY_NAME", "EXCEPT", "INTERSECT"});
    chain("left", operation, inputs.first(left));
    chain("right", operation, inputs.subspan(left));
    flag("setop_all", operation.keeps_duplicates);
  }

  // Neighbours are paired, and then those pairs, until one is left.
  void chain(std::string_view key, const SetOperation& operation,
             std::span<const Ref<Query>> inputs) {
    if (inputs.size() == 1) {
      child(key, inputs.front());
      return;
    }
    open(key);
    text("type", "SET_OPERATION_NODE");
    pair(operation, inputs, std::bit_floor(inputs.size() - 1));
    close();
  }

  void write(const Query& whole, const SetOperation& operation) {
    head(whole, "SET_OPERATION_NODE");
    pair(operation, operation.inputs, 1);
  }

  void write(const Query& whole, const Recursion& recursion) {
    head(whole, "RECURSIVE_CTE_NODE");
    name("cte_name", recursion.name);
    flag("union_all", recursion.keeps_duplicates);
    child("left", recursion.start);
    child("right", recursion.step);
    texts("aliases", recursion.columns);
    children("key_targets", recursion.key);
  }

  std::set<std::string> qualifiers_;
};

}  // namespace

std::string shape_hash(const SyntaxTree& tree, const NamesInUse& names) {
  // "t.Key" may be a key of a JSON column t, whose case matters.
  std::set<std::string> tables = names.qualifiers;
  std::erase_if(tables, [&](const std::string& name) {
    return names.uses_json && names.column_aliases.contains(name);
  });
  ShapeWriter writer(std::move(tables));
  // In the stand-in for a PIVOT, listed values look like columns.
  writer.folds = !tree.columns_vary;
  writer.node({}, *tree.root);
  return sha256_hex(writer.result());
}

}  // namespace reble::syntax
