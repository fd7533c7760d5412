#include "query/increment_shape.h"

#include <format>
#include <ranges>

#include "base/error.h"
#include "base/threads.h"
#include "engine/duckdb/tokens.h"
#include "engine/syntax.h"
#include "query/group_columns.h"

namespace reble {
namespace {

// How the rows of one part of a query depend on the changed inputs.
struct Flow {
  enum class Way : uint8_t { Fixed, RowByRow, ByGroup, Unknown };

  Way way = Way::Fixed;
  std::string obstacle;
  std::set<std::string> tables;
  bool has_fixed_rows = false;
  GroupColumns groups;
  std::set<size_t> filters;  // Those that could hide a group, by where their conditions start.

  [[nodiscard]] bool is(Way other) const { return way == other; }
};

using enum Flow::Way;

Flow obstacle(std::string why) { return {.way = Unknown, .obstacle = std::move(why)}; }

std::string with_insertions(std::string sql, const std::set<size_t>& offsets,
                            const std::function<std::string(size_t)>& text) {
  for (const size_t offset : offsets | std::views::reverse) sql.insert(offset, text(offset));
  return sql;
}

// Puts "N OR" in front of each condition, where N is its offset, which the tree does not tell.
std::string with_marked_filters(const std::string& sql) {
  std::set<size_t> offsets;
  for (const duck::Token& token : duck::tokenise(sql)) {
    if (std::ranges::contains(Strings{"where", "having", "qualify"}, lower(token.text)))
      offsets.insert(token.offset + token.text.size());
  }
  return with_insertions(sql, offsets, [](size_t at) { return std::format(" {} OR ", at); });
}

void note_filter(const Json& select, const char* clause, Flow& flow) {
  if (select.contains(clause))
    flow.filters.insert(
        select.at(clause).at("children").at(0).at("value").at("value").get<size_t>());
}

bool has_limit(const Json& query) {
  return std::ranges::any_of(member(query, "modifiers"), [](const Json& modifier) {
    return modifier.at("type") != "ORDER_MODIFIER" && modifier.at("type") != "DISTINCT_MODIFIER";
  });
}

class FlowFinder {
 public:
  FlowFinder(const IncrementQuestion& question, const Json& root)
      : question_(question), names_(root, question.input_columns) {}

  Flow query(const Json& node) {
    const size_t outer = ctes_.size();
    for (const Json& cte : member(member(node, "cte_map"), "map")) {
      Flow flow = query(cte.at("value").at("query").at("node"));
      if (cte.at("value").contains("aliases")) flow.groups = {};
      ctes_.emplace_back(lower(cte.at("key").get<std::string>()), std::move(flow));
    }
    Flow flow = node.at("type") == "SELECT_NODE"          ? select(node)
                : node.at("type") == "SET_OPERATION_NODE" ? set_operation(node)
                                                          : nested(node, "a recursive query");
    ctes_.resize(outer);
    if (flow.is(Fixed) || flow.is(Unknown)) return flow;
    if (has_limit(node) || node.contains("sample")) return obstacle("it has a LIMIT or a sample");
    if (flow.is(ByGroup) && flow.groups.empty())
      return obstacle("no column of its result tells its groups or partitions apart");
    return flow;
  }

 private:
  // For a part that must not read a changed input at all.
  Flow nested(const Json& node, std::string_view what, const Strings& except = {}) {
    Flow all;
    if (!node.is_structured()) return all;
    for (const auto& [key, child] : node.items()) {
      if (key == "cte_map" || std::ranges::contains(except, key)) continue;
      Flow part = syntax::is_query(child)                 ? query(child)
                  : member(child, "type") == "BASE_TABLE" ? table(child)
                                                          : nested(child, what);
      if (!part.is(Fixed)) return obstacle(std::format("it reads a changed input in {}", what));
      all.tables.merge(part.tables);
    }
    return all;
  }

  Flow table(const Json& node) {
    const std::string spelling = syntax::spelling_of(node);
    for (const auto& [name, flow] : ctes_ | std::views::reverse) {
      if (name == spelling) return flow;
    }
    return {.way = question_.changed.contains(spelling) ? RowByRow : Fixed, .tables = {spelling}};
  }

  Flow source(const Json& node) {
    const Json& type = node.at("type");
    if (member(member(node, "function"), "function_name") == "query_table")
      return obstacle("it uses query_table");
    Flow flow = type == "BASE_TABLE" ? table(node)
                : type == "SUBQUERY" ? query(node.at("subquery").at("node"))
                : type == "JOIN"     ? joined(node)
                                     : nested(node, "a table function or a PIVOT");
    if (type != "JOIN" || node.contains("alias")) flow.groups.come_from(syntax::name_of(node));
    if (node.contains("column_name_alias")) flow.groups = {};
    return !flow.is(Fixed) && node.contains("sample") ? obstacle("it has a sample") : flow;
  }

  Flow joined(const Json& node) {
    Flow left = source(node.at("left"));
    Flow right = source(node.at("right"));
    Flow condition = nested(node, "a join's condition", {"left", "right"});
    for (const Flow* part : {&left, &right, &condition}) {
      if (part->is(Unknown)) return *part;
    }
    if (!left.is(Fixed) && !right.is(Fixed)) return obstacle("both sides of a join have changed");
    const bool is_left = right.is(Fixed);
    Flow& flow = is_left ? left : right;
    flow.tables.merge((is_left ? right : left).tables);
    flow.tables.merge(condition.tables);
    if (flow.is(Fixed)) return flow;

    const Json& kind = node.at("join_type");
    const Json& pairing = node.at("ref_type");
    const bool keeps_unmatched = kind == (is_left ? "LEFT" : "RIGHT");
    const bool is_row_by_row =
        keeps_unmatched || kind == "INNER" || (is_left && (kind == "SEMI" || kind == "ANTI"));
    if (!is_row_by_row || pairing == "POSITIONAL" ||
        (pairing == "ASOF" && (!is_left || kind == "RIGHT")))
      return obstacle("new rows can change what a join gives for the other side's rows");
    if (flow.is(ByGroup) && !flow.groups.pass_join(node, is_left, keeps_unmatched))
      return obstacle("it joins on the result of an aggregate or window");
    return flow;
  }

  Flow select(const Json& node) {
    Flow flow = source(node.at("from_table"));
    Flow clauses = nested(node, "a subquery", {"from_table"});
    if (flow.is(Unknown) || clauses.is(Unknown)) return flow.is(Unknown) ? flow : clauses;
    flow.tables.merge(clauses.tables);
    if (flow.is(Fixed) || (flow.is(RowByRow) && !combines_rows(node))) return flow;

    if (member(node, "group_sets").size() > 1) return obstacle("it has grouping sets");
    if (syntax::has(node.at("select_list"), syntax::is_unnest))
      return obstacle("it unnests beside or above an aggregate or window");
    if (flow.is(ByGroup)) note_filter(node, "where_clause", flow);
    note_filter(node, "having", flow);
    note_filter(node, "qualify", flow);
    flow.groups =
        flow.is(ByGroup) ? flow.groups.through(node, names_) : GroupColumns::of(node, names_);
    flow.way = ByGroup;
    return flow;
  }

  Flow set_operation(const Json& node) {
    Flow clauses = nested(node, "a subquery", {"left", "right"});
    std::array sides{query(node.at("left")), query(node.at("right"))};
    if (clauses.is(Unknown)) return clauses;
    const bool is_fixed = sides[0].is(Fixed) && sides[1].is(Fixed);
    Flow flow{.way = is_fixed ? Fixed : RowByRow, .tables = clauses.tables};
    const bool is_distinct = member(node, "setop_all") != true;
    for (Flow& side : sides) {
      if (side.is(Unknown)) return side;
      // "a UNION b UNION c" nests, and its inner UNION drops only what the outer one would.
      if (side.is(ByGroup) && !(is_distinct && side.groups.is_every_column()))
        return obstacle("it has an aggregate or window within a union");
      flow.has_fixed_rows |= side.has_fixed_rows || side.is(Fixed) != is_fixed;
      if (side.is(Fixed) == is_fixed) flow.tables.merge(side.tables);
      flow.filters.merge(side.filters);
    }
    if (is_fixed) return flow;
    if (node.at("setop_type") != "UNION" && node.at("setop_type") != "UNION_BY_NAME")
      return obstacle("it has EXCEPT or INTERSECT");
    if (is_distinct) {
      flow.way = ByGroup;
      flow.groups = GroupColumns::every_column();
    }
    return flow;
  }

  const IncrementQuestion& question_;
  QueryNames names_;
  std::vector<std::pair<std::string, Flow>> ctes_;
};

}  // namespace

IncrementShape increment_shape(Engine& engine, const IncrementQuestion& question) {
  const UserQuery& query = question.query;
  if (query.columns_vary) return {.obstacle = "it has a PIVOT"};
  Flow flow;
  try {
    const Json root = parse_query(engine, with_marked_filters(query.sql), query.origin).root;
    // A collation makes rows equal in the query that differ in its table.
    if (dump_json(root).contains(R"("collation")")) return {.obstacle = "it has a collation"};
    flow = FlowFinder(question, root).query(root);
  } catch (const std::exception&) {
    throw_if_interrupted();
    return {.obstacle = "its SQL was not understood"};
  }
  if (flow.is(Fixed)) return {.obstacle = "its SQL was not understood"};
  IncrementShape shape{
      .obstacle = flow.obstacle, .has_fixed_rows = flow.has_fixed_rows, .partners = flow.tables};
  if (!flow.is(ByGroup)) return shape;
  shape.group_columns = flow.groups.positions_in(question.output);
  if (shape.group_columns.empty()) return {.obstacle = "its SQL was not understood"};
  shape.unfiltered_sql =
      with_insertions(query.sql, flow.filters, [](size_t /*at*/) { return " true OR "; });
  return shape;
}

}  // namespace reble
