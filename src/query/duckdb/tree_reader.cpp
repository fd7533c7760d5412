#include "query/duckdb/tree_reader.h"

#include <algorithm>
#include <array>
#include <map>

#include "query/duckdb/members.h"
#include "query/duckdb/value_reader.h"
#include "query/duckdb/written_forms.h"
#include "query/duckdb/written_values.h"
#include "query/expressions.h"
#include "query/table_scope.h"
#include "query/trees.h"

namespace reble::syntax {
namespace {

// Lists of words are in the order of their enums.
Comparator comparator_named(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_LESSTHAN", "COMPARE_GREATERTHAN",
       "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHANOREQUALTO", "COMPARE_DISTINCT_FROM",
       "COMPARE_NOT_DISTINCT_FROM"});
  return static_cast<Comparator>(index_of_word(word, kWords));
}

Operation::Kind operation_named(std::string_view word) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT", "OPERATOR_IS_NULL",
       "OPERATOR_IS_NOT_NULL", "COMPARE_IN", "COMPARE_NOT_IN", "OPERATOR_COALESCE", "OPERATOR_TRY",
       "OPERATOR_UNPACK", "GROUPING_FUNCTION", "ARRAY_CONSTRUCTOR", "ARRAY_EXTRACT",
       "STRUCT_EXTRACT"});
  return static_cast<Operation::Kind>(index_of_word(word, kWords));
}

// Also sets the frame's unit, where the word tells it.
Frame::Edge edge_named(std::string_view word, Frame& frame) {
  constexpr auto kUnits = std::to_array<std::string_view>({"ROWS", "RANGE", "GROUPS"});
  constexpr auto kEdges = std::to_array<std::string_view>(
      {"UNBOUNDED", "CURRENT_ROW", "EXPR_PRECEDING", "EXPR_FOLLOWING"});
  const size_t last = word.rfind('_');
  const auto edge = static_cast<Frame::Edge>(index_of_word(word.substr(0, last), kEdges));
  if (edge != Frame::Edge::Unbounded)
    frame.unit = static_cast<Frame::Unit>(index_of_word(word.substr(last + 1), kUnits));
  return edge;
}

Strings read_column_name(const Json& node) {
  Members members(node);
  Strings parts{members.text("catalog"), members.text("schema"), members.text("table"),
                members.text("column")};
  members.finish();
  std::erase(parts, "");
  return parts;
}

std::optional<Sample> read_sample(const Json& node) {
  if (node.is_null()) return std::nullopt;
  Members members(node);
  Sample sample{
      .size = members.take("sample_size").at("value").get<double>(),
      .is_percentage = members.flag("is_percentage"),
      .method = members.choice<Sample::Method>("method", {"System", "Bernoulli", "Reservoir"})};
  if (const int64_t seed = members.number("seed"); seed >= 0) sample.seed = seed;
  members.take("repeatable");
  members.finish();
  return sample;
}

// A name has three parts at most, which other members give too.
void check_name(Members& members) {
  if (member(members.take("qualified_name"), "path").size() > 3) refuse_unknown("a nested schema");
}

// Each kind of node has a function of its own, called through a table, which fills in a node on the
// heap. So a level of nesting takes little of the stack.
class TreeReader {
 public:
  explicit TreeReader(const ParsedText& text) : text_(text) {}

  // `defined` is the CTE whose body this is, if any.
  std::shared_ptr<const Query> query(const Json& json, CteId defined = {}) {
    static const Readers<Query> readers{{"SELECT_NODE", &TreeReader::select},
                                        {"SET_OPERATION_NODE", &TreeReader::set_operation},
                                        {"RECURSIVE_CTE_NODE", &TreeReader::recursion}};
    Members members(json);
    auto node = std::make_shared<Query>();
    const size_t outer = scope_.size();
    ctes(Members(members.take("cte_map")), *node);
    defined_ = defined;
    read(readers, members.text("type"), members, *node);
    for (const Json& item : members.take("modifiers")) modifier(Members(item), *node);
    scope_.leave(outer);
    members.finish();
    return node;
  }

 private:
  template <typename Node>
  using Readers = std::map<std::string_view, void (TreeReader::*)(Members&, Node&)>;

  template <typename Node>
  void read(const Readers<Node>& readers, std::string_view kind, Members& members, Node& node) {
    const auto reader = readers.find(kind);
    if (reader == readers.end()) refuse_unknown(kind);
    (this->*reader->second)(members, node);
  }

  Place place(Members& members) const {
    const Json& offset = members.take("query_location");
    members.take("query_location_length");
    return text_.is_the_users && !offset.is_null() ? Place{offset.get<uint32_t>()} : Place();
  }

  WrittenAt written(Members& members) const {
    return {text_.tokens, members.take("query_location")};
  }

  // Expressions

  Ref<Expr> expression(const Json& json) {
    static const Readers<Expr> readers{{"CONSTANT", &TreeReader::constant},
                                       {"COLUMN_REF", &TreeReader::column},
                                       {"POSITIONAL_REFERENCE", &TreeReader::position},
                                       {"PARAMETER", &TreeReader::parameter},
                                       {"DEFAULT", &TreeReader::default_value},
                                       {"STAR", &TreeReader::star},
                                       {"FUNCTION", &TreeReader::call},
                                       {"WINDOW", &TreeReader::window},
                                       {"COMPARISON", &TreeReader::comparison},
                                       {"BETWEEN", &TreeReader::between},
                                       {"CONJUNCTION", &TreeReader::operation},
                                       {"OPERATOR", &TreeReader::operation},
                                       {"CASE", &TreeReader::case_of},
                                       {"CAST", &TreeReader::cast},
                                       {"COLLATE", &TreeReader::collate},
                                       {"LAMBDA", &TreeReader::lambda},
                                       {"SUBQUERY", &TreeReader::subquery}};
    if (json.is_null()) return {};
    Members members(json);
    auto node = std::make_shared<Expr>();
    members.take("type");  // For most classes it says nothing more.
    node->alias = members.text("alias");
    node->place = place(members);
    const bool was_within_syntax = is_within_syntax_;
    if (!members.take("query_location").is_null()) is_within_syntax_ = false;
    read(readers, members.text("class"), members, *node);
    is_within_syntax_ = was_within_syntax;
    members.finish();
    return Ref<Expr>(std::move(node));
  }

  Exprs expressions(const Json& list) {
    Exprs nodes;
    nodes.reserve(list.size());
    for (const Json& item : list) nodes.push_back(expression(item));
    return nodes;
  }

  SortKeys sort_keys(const Json& list) {
    SortKeys keys;
    for (const Json& item : list) {
      Members members(item);
      keys.emplace_back(
          expression(members.take("expression")),
          members.choice<SortKey::Direction>("type", {"ORDER_DEFAULT", "ASCENDING", "DESCENDING"}),
          members.choice<SortKey::Nulls>("null_order",
                                         {"ORDER_DEFAULT", "NULLS FIRST", "NULLS LAST"}));
      members.finish();
    }
    return keys;
  }

  void constant(Members& members, Expr& into) {
    into.node = read_written_literal(members.take("literal"));
    settle_literal(into, written(members));
  }
  void column(Members& members, Expr& into) {
    into.node = ColumnRef{members.texts("column_names")};
  }
  void position(Members& members, Expr& into) {
    into.node = PositionRef{static_cast<uint64_t>(members.number("index"))};
  }
  void parameter(Members& members, Expr& into) {
    into.node = Parameter{members.text("identifier")};
  }
  void default_value(Members& /*members*/, Expr& into) { into.node = DefaultValue(); }

  void star(Members& members, Expr& into) {
    Star& node = into.node.emplace<Star>();
    node.table = members.text("relation_name");
    for (const std::string& name : members.texts("exclude_list")) node.excluded.push_back({name});
    for (const Json& name : members.take("qualified_exclude_list"))
      node.excluded.push_back(read_column_name(name));
    for (const Json& pair : members.take("replace_list"))
      node.replaced.emplace_back(pair.at("key").get<std::string>(), expression(pair.at("value")));
    for (const Json& pair : members.take("rename_list"))
      node.renamed.emplace_back(read_column_name(pair.at("key")),
                                pair.at("value").get<std::string>());
    node.is_columns = members.flag("columns");
    node.pattern = expression(members.take("expr"));
  }

  void call_name(Members& members, Call& node) {
    node.function = {members.text("catalog"), members.text("schema"),
                     members.text("function_name")};
    node.is_distinct = members.flag("distinct");
    check_name(members);
    members.take("is_legacy_function_call");
  }

  Exprs arguments(Members& members) {
    Exprs all;
    for (const Json& item : members.take("arguments")) {
      Members argument(item);
      const Ref<Expr> value = expression(argument.take("expression"));
      const std::string& name = argument.text("name");
      all.push_back(name.empty() ? value : Ref<Expr>(with_alias(*value, name)));
      argument.finish();
    }
    return all;
  }

  void call(Members& members, Expr& into) {
    Call& node = into.node.emplace<Call>();
    call_name(members, node);
    node.is_operator = members.flag("is_operator");
    const WrittenAt at = written(members);
    const bool is_syntax = at.is_made_up() ? is_within_syntax_ : is_call_of_syntax(node, at);
    is_within_syntax_ = is_syntax;
    node.arguments = arguments(members);
    node.filter = expression(members.take("filter"));
    node.order = sort_keys(member(members.take("order_bys"), "orders"));
    node.exports_state = members.flag("export_state");
    settle_call(into, at, is_syntax);
  }

  void window(Members& members, Expr& into) {
    Window& node = into.node.emplace<Window>();
    call_name(members, node.call);
    settle_window(node, written(members));
    node.call.arguments = arguments(members);
    members.take("has_ignore_nulls");
    node.call.filter = expression(members.take("filter_expr"));
    node.call.order = sort_keys(members.take("arg_orders"));
    node.partitions = expressions(members.take("partitions"));
    node.order = sort_keys(members.take("orders"));
    Frame& frame = node.frame;
    frame.start = {edge_named(members.text("start"), frame),
                   expression(members.take("start_expr"))};
    frame.end = {edge_named(members.text("end"), frame), expression(members.take("end_expr"))};
    frame.exclusion = members.choice<Frame::Exclusion>(
        "exclude_clause", {"NO_OTHER", "CURRENT_ROW", "GROUP", "TIES"});
    node.ignores_nulls = members.flag("ignore_nulls");
  }

  void comparison(Members& members, Expr& into) {
    into.node = Comparison{comparator_named(members.text("type")), expression(members.take("left")),
                           expression(members.take("right"))};
  }

  void between(Members& members, Expr& into) {
    into.node = Between{expression(members.take("input")), expression(members.take("lower")),
                        expression(members.take("upper"))};
  }

  void operation(Members& members, Expr& into) {
    Exprs operands = expressions(members.take("children"));
    const std::string& kind = members.text("type");
    if (kind != "ARRAY_SLICE") {
      into.node = Operation{operation_named(kind), std::move(operands)};
      settle_negation(into, written(members));
      return;
    }
    // An open end is an empty list that is not in the text.
    const auto bound = [](const Ref<Expr>& operand) {
      const auto* list = as<Call>(*operand);
      return list && *list == Call{{.name = "list_value"}} ? Ref<Expr>() : operand;
    };
    operands.resize(4);
    into.node = Slice{operands[0], bound(operands[1]), bound(operands[2]), operands[3]};
  }

  void case_of(Members& members, Expr& into) {
    Case& node = into.node.emplace<Case>();
    for (const Json& check : members.take("case_checks"))
      node.branches.push_back(
          {expression(check.at("when_expr")), expression(check.at("then_expr"))});
    node.otherwise = expression(members.take("else_expr"));
  }

  void cast(Members& members, Expr& into) {
    Cast& node = into.node.emplace<Cast>();
    node.value = expression(members.take("child"));
    node.type = read_written_type(members.take("type_expr"));
    node.is_try = members.flag("try_cast");
    const WrittenAt at = written(members);
    node.is_date_call = at.word() == "date" && at.word(1) == "(";
  }

  void collate(Members& members, Expr& into) {
    into.node = Collate{expression(members.take("child")), members.text("collation")};
  }

  void lambda(Members& members, Expr& into) {
    const bool is_within_syntax = std::exchange(is_within_syntax_, false);
    const Ref<Expr> parameters = expression(members.take("lhs"));
    is_within_syntax_ = is_within_syntax;
    into.node = Lambda{parameters, expression(members.take("expr")),
                       members.choice<bool>("syntax_type", {"LAMBDA_KEYWORD", "SINGLE_ARROW"})};
  }

  void subquery(Members& members, Expr& into) {
    Subquery& node = into.node.emplace<Subquery>();
    node.kind = members.choice<Subquery::Kind>("subquery_type", {"SCALAR", "EXISTS", "ANY"});
    node.query = statement(members.take("subquery"));
    node.value = expression(members.take("child"));
    const std::string& comparator = members.text("comparison_type");
    if (node.kind == Subquery::Kind::Any) node.comparator = comparator_named(comparator);
  }

  // Sources

  Ref<Source> source(const Json& json) {
    static const Readers<Source> readers{{"EMPTY", &TreeReader::one_row},
                                         {"BASE_TABLE", &TreeReader::table},
                                         {"EXPRESSION_LIST", &TreeReader::values},
                                         {"SUBQUERY", &TreeReader::derived_table},
                                         {"TABLE_FUNCTION", &TreeReader::table_function},
                                         {"JOIN", &TreeReader::join_of},
                                         {"PIVOT", &TreeReader::pivot},
                                         {"SHOW_REF", &TreeReader::show}};
    Members members(json);
    auto node = std::make_shared<Source>();
    node->alias = members.text("alias");
    node->column_aliases = members.texts("column_name_alias");
    node->sample = read_sample(members.take("sample"));
    node->place = place(members);
    read(readers, members.text("type"), members, *node);
    members.finish();
    return Ref<Source>(std::move(node));
  }

  void one_row(Members& /*members*/, Source& into) { into.node = OneRow(); }

  void table(Members& members, Source& into) {
    NamedSource named{.name = {members.text("catalog_name"), members.text("schema_name"),
                               members.text("table_name")}};
    check_name(members);
    if (const Json& at = members.take("at_clause"); !at.is_null()) {
      named.at_unit = at.at("unit");
      named.at = expression(at.at("expr"));
    }
    scope_.resolve(std::move(named), into);
  }

  void values(Members& members, Source& into) {
    Values& node = into.node.emplace<Values>();
    for (const Json& row : members.take("values")) node.rows.push_back(expressions(row));
  }

  void derived_table(Members& members, Source& into) {
    into.node = DerivedTable{statement(members.take("subquery"))};
  }

  void table_function(Members& members, Source& into) {
    TableFunction& node = into.node.emplace<TableFunction>();
    node.call = expression(members.take("function"));
    node.has_ordinality =
        members.choice<bool>("with_ordinality", {"WITHOUT_ORDINALITY", "WITH_ORDINALITY"});
    node.quoted_tables = scope_.resolve_quoted(*node.call);
  }

  void join_of(Members& members, Source& into) {
    Join& node = into.node.emplace<Join>();
    node.kind =
        members.choice<Join::Kind>("join_type", {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"});
    node.pairing = members.choice<Join::Pairing>(
        "ref_type", {"REGULAR", "NATURAL", "CROSS", "POSITIONAL", "ASOF"});
    node.left = source(members.take("left"));
    node.right = source(members.take("right"));
    node.condition = expression(members.take("condition"));
    node.using_columns = members.texts("using_columns");
    node.is_comma = members.flag("is_implicit", true) && node.pairing == Join::Pairing::Cross;
  }

  // A bare name stands for itself there.
  [[nodiscard]] std::optional<Literal> listed_value(const Expr& item) const {
    if (const auto* literal = as<Literal>(item)) return *literal;
    if (const auto* name = as<ColumnRef>(item); name && name->parts.size() == 1)
      return *as<Literal>(text_literal(name->parts[0]));
    const auto* converted = as<Cast>(item);
    return converted && is<Literal>(*converted->value) ? text_.fold(item) : std::nullopt;
  }

  Pivot::Entry pivot_entry(Members members) {
    Pivot::Entry entry{.alias = members.text("alias")};
    for (const Json& name : members.take("values"))
      entry.values.push_back(read_value(name).value());
    const Ref<Expr> listed = expression(members.take("star_expr"));
    members.finish();
    if (!listed) return entry;
    for (const Ref<Expr>& item :
         calls(*listed, {"row"}) ? as<Call>(*listed)->arguments : Exprs{listed}) {
      const auto value = listed_value(*item);
      if (!value) return {.alias = entry.alias, .pattern = with_alias(*listed)};
      entry.values.push_back(*value);
    }
    return entry;
  }

  Pivot::Axis pivot_axis(Members members) {
    Pivot::Axis axis{.values = expressions(members.take("pivot_expressions")),
                     .name_columns = members.texts("unpivot_names"),
                     .enum_type = members.text("pivot_enum")};
    for (const Json& item : members.take("entries"))
      axis.entries.push_back(pivot_entry(Members(item)));
    members.finish();
    return axis;
  }

  void pivot(Members& members, Source& into) {
    Pivot& node = into.node.emplace<Pivot>();
    node.source = source(members.take("source"));
    node.aggregates = expressions(members.take("aggregates"));
    node.value_columns = members.texts("unpivot_names");
    for (const Json& axis : members.take("pivots")) node.axes.push_back(pivot_axis(Members(axis)));
    node.groups = members.texts("groups");
    node.includes_nulls = members.flag("include_nulls");
  }

  void show(Members& members, Source& into) {
    const std::string& kind = members.text("show_type");
    if (const Json& described = members.take("query"); !described.is_null()) {
      members.take("qualified_name");
      into.node = Description{Ref<Query>(query(described)), kind == "SUMMARY"};
      return;
    }
    if (kind == "SHOW") {
      Source described;
      table(members, described);
      into.node = Description{as_query(all_from(described))};
      return;
    }
    check_name(members);
    into.node = Listing{members.choice<Listing::Subject>(
                            "table_name", {"", R"("tables")", "__show_tables_expanded",
                                           R"("databases")", R"("schemas")", R"("variables")"}),
                        members.text("catalog_name"), members.text("schema_name")};
  }

  // Queries

  Ref<Query> statement(const Json& json) {
    Members members(json);
    Ref<Query> node(query(members.take("node")));
    members.finish();
    return node;
  }

  // A CTE is visible to the later ones and to the body, but not to itself or the earlier ones.
  void ctes(Members list, Query& into) {
    for (const Json& pair : list.take("map")) {
      Members members(pair.at("value"));
      Cte& cte = into.ctes.emplace_back(scope_.new_cte(), pair.at("key").get<std::string>());
      cte.columns = members.texts("aliases");
      cte.query = Ref<Query>(query(members.take("query_node"), cte.id));
      cte.key = expressions(members.take("key_targets"));
      const int hint = members.choice<int>(
          "materialized",
          {"CTE_MATERIALIZE_DEFAULT", "CTE_MATERIALIZE_ALWAYS", "CTE_MATERIALIZE_NEVER"});
      if (hint != 0) cte.is_materialised = hint == 1;
      members.finish();
      scope_.enter(cte.name, cte.id);
    }
    list.finish();
  }

  void select(Members& members, Query& into) {
    Select& node = into.node.emplace<Select>();
    node.items = expressions(members.take("select_list"));
    node.from = source(members.take("from_table"));
    node.where = expression(members.take("where_clause"));
    node.group_by = expressions(members.take("group_expressions"));
    for (const Json& set : members.take("group_sets"))
      node.grouping_sets.push_back(set.get<std::vector<size_t>>());
    node.groups_by_all =
        members.choice<bool>("aggregate_handling", {"STANDARD_HANDLING", "FORCE_AGGREGATES"});
    node.having = expression(members.take("having"));
    node.qualify = expression(members.take("qualify"));
    node.sample = read_sample(members.take("sample"));
  }

  // Brackets within a chain of like unions change nothing.
  void set_operation(Members& members, Query& into) {
    using enum SetOperation::Kind;
    SetOperation& node = into.node.emplace<SetOperation>();
    node.kind = members.choice<SetOperation::Kind>(
        "setop_type", {"UNION", "UNION_BY_NAME", "EXCEPT", "INTERSECT"});
    node.keeps_duplicates = members.flag("setop_all", true);
    for (const Json& child : members.take("children")) {
      const Ref<Query> input(query(child));
      const auto* inner = as<SetOperation>(*input);
      if (inner && (node.kind == Union || node.kind == UnionByName) && inner->kind == node.kind &&
          inner->keeps_duplicates == node.keeps_duplicates && input->ctes.empty() &&
          input->order.empty() && !input->limit) {
        node.inputs.append_range(inner->inputs);
      } else {
        node.inputs.push_back(input);
      }
    }
  }

  void recursion(Members& members, Query& into) {
    Recursion& node = into.node.emplace<Recursion>();
    node.cte = defined_;
    node.name = members.text("cte_name");
    node.columns = members.texts("aliases");
    node.keeps_duplicates = members.flag("union_all");
    node.start = Ref<Query>(query(members.take("left")));
    scope_.enter(node.name, node.cte);
    node.step = Ref<Query>(query(members.take("right")));
    node.key = expressions(members.take("key_targets"));
  }

  // They apply in the order DISTINCT, ORDER BY, LIMIT, which is the only one that a Query has.
  void modifier(Members members, Query& into) {
    const std::string& kind = members.text("type");
    auto* body = std::get_if<Select>(&into.node);
    if (into.limit) refuse_unknown(kind);
    if (kind == "DISTINCT_MODIFIER" && body && !body->is_distinct && into.order.empty()) {
      body->is_distinct = true;
      body->distinct_on = expressions(members.take("distinct_on_targets"));
    } else if (kind == "ORDER_MODIFIER" && into.order.empty()) {
      into.order = sort_keys(members.take("orders"));
    } else if (kind == "LIMIT_MODIFIER") {
      into.limit = {expression(members.take("limit")), expression(members.take("offset")),
                    members.choice<bool>("limit_type", {"ROW_COUNT", "PERCENTAGE"})};
    } else {
      refuse_unknown(kind);
    }
    members.finish();
  }

  const ParsedText& text_;
  bool is_within_syntax_ = false;  // So are the calls that the parser makes up there.
  TableScope scope_;
  CteId defined_{};
};

}  // namespace

std::shared_ptr<const Query> read_tree(const Json& node, const ParsedText& text) {
  try {
    return TreeReader(text).query(node);
  } catch (const Json::exception& error) {
    refuse_unknown(describe(error));
  }
}

}  // namespace reble::syntax
