#include "query/increment_shape.h"

#include <format>

#include "base/error.h"
#include "base/threads.h"
#include "query/expressions.h"
#include "query/group_columns.h"
#include "query/parse.h"
#include "query/print.h"

namespace reble::syntax {
namespace {

// How the rows of one part of a query depend on the changed inputs.
struct Flow {
  enum class Way : uint8_t { Fixed, RowByRow, ByGroup, Unknown };

  Way way = Way::Fixed;
  std::string obstacle;
  std::set<std::string> tables;
  bool has_fixed_rows = false;
  GroupColumns groups;
  std::set<const Expr*> filters;  // The conditions that could hide a group.

  [[nodiscard]] bool is(Way other) const { return way == other; }
};

using enum Flow::Way;

Flow obstacle(std::string why) { return {.way = Unknown, .obstacle = std::move(why)}; }

struct WithoutFilters : Rewrite {
  explicit WithoutFilters(const std::set<const Expr*>& conditions) : filters(conditions) {}

  void query(Query& node) override {
    if (auto* select = std::get_if<Select>(&node.node)) {
      for (Ref<Expr>* clause : {&select->where, &select->having, &select->qualify}) {
        if (filters.contains(clause->get())) *clause = {};
      }
    }
    descend(node);
  }

  const std::set<const Expr*>& filters;
};

struct CollationSearch : Walk {
  bool is_found = false;

  void expression(const Expr& node) override {
    is_found |= is<Collate>(node);
    descend(node);
  }
};

class FlowFinder {
 public:
  FlowFinder(const IncrementQuestion& question, const Query& root)
      : question_(question), names_(root, question.input_columns) {}

  Flow query(const Query& node) {
    for (const Cte& cte : node.ctes) {
      Flow flow = query(*cte.query);
      if (!cte.columns.empty()) flow.groups = {};
      ctes_[cte.id] = std::move(flow);
    }
    Flow flow = is<Select>(node)         ? select(node)
                : is<SetOperation>(node) ? set_operation(node)
                                         : recursion(*as<Recursion>(node));
    if (flow.is(Fixed) || flow.is(Unknown)) return flow;
    if (node.limit || (is<Select>(node) && as<Select>(node)->sample))
      return obstacle("it has a LIMIT or a sample");
    if (flow.is(ByGroup) && flow.groups.empty())
      return obstacle("no column of its result tells its groups or partitions apart");
    return flow;
  }

 private:
  // For parts that must not read a changed input at all.
  struct FixedParts : Walk {
    FixedParts(FlowFinder& owner, const char* place) : finder(owner), what(place) {}

    void query(const Query& node) override { add(finder.query(node)); }
    void source(const Source& node) override {
      named(node) ? add(finder.table(node)) : descend(node);
    }
    void add(Flow part) {
      if (!part.is(Fixed)) all = obstacle(std::format("it reads a changed input in {}", what));
      if (all.is(Fixed)) all.tables.merge(part.tables);
    }

    FlowFinder& finder;
    const char* what;
    Flow all;
  };

  Flow clauses_of(const Query& node) {
    FixedParts parts(*this, "a subquery");
    for (const Expr* clause : expressions_of(node)) parts.expression(*clause);
    return parts.all;
  }

  Flow condition_of(const Join& node) {
    FixedParts parts(*this, "a join's condition");
    if (node.condition) parts.expression(*node.condition);
    return parts.all;
  }

  Flow opaque_source(const Source& node) {
    const auto* function = as<TableFunction>(node);
    if (function && calls(*function->call, {"query_table"})) return obstacle("it uses query_table");
    FixedParts parts(*this, "a table function or a PIVOT");
    parts.descend(node);
    return parts.all;
  }

  // Its own rows count as fixed, which they are if all else that it reads is.
  Flow recursion(const Recursion& node) {
    FixedParts parts(*this, "a recursive query");
    ctes_[node.cte] = {};
    parts.query(*node.start);
    parts.query(*node.step);
    return parts.all;
  }

  Flow table(const Source& node) {
    if (const auto* cte = as<CteRef>(node)) return ctes_.at(cte->cte);
    const std::string spelling = spelling_of(*named(node));
    return {.way = question_.changed.contains(spelling) ? RowByRow : Fixed, .tables = {spelling}};
  }

  Flow source(const Source& node) {
    Flow flow = named(node)              ? table(node)
                : is<DerivedTable>(node) ? query(*as<DerivedTable>(node)->query)
                : is<Join>(node)         ? joined(*as<Join>(node))
                                         : opaque_source(node);
    if (!is<Join>(node)) flow.groups.come_from(name_of(node));
    if (!node.column_aliases.empty()) flow.groups = {};
    return !flow.is(Fixed) && node.sample ? obstacle("it has a sample") : flow;
  }

  Flow joined(const Join& node) {
    using enum Join::Kind;
    Flow left = source(*node.left);
    Flow right = source(*node.right);
    Flow condition = condition_of(node);
    for (const Flow* part : {&left, &right, &condition}) {
      if (part->is(Unknown)) return *part;
    }
    if (!left.is(Fixed) && !right.is(Fixed)) return obstacle("both sides of a join have changed");
    const bool is_left = right.is(Fixed);
    Flow& flow = is_left ? left : right;
    flow.tables.merge((is_left ? right : left).tables);
    flow.tables.merge(condition.tables);
    if (flow.is(Fixed)) return flow;

    const Join::Kind kind = node.kind;
    const bool keeps_unmatched = kind == (is_left ? Left : Right);
    const bool is_row_by_row =
        keeps_unmatched || kind == Inner || (is_left && (kind == Semi || kind == Anti));
    if (!is_row_by_row || node.pairing == Join::Pairing::Positional ||
        (node.pairing == Join::Pairing::AsOf && (!is_left || kind == Right)))
      return obstacle("new rows can change what a join gives for the other side's rows");
    if (flow.is(ByGroup) && !flow.groups.pass_join(node, is_left, keeps_unmatched))
      return obstacle("it joins on the result of an aggregate or window");
    return flow;
  }

  Flow select(const Query& node) {
    const Select& body = *as<Select>(node);
    Flow flow = source(*body.from);
    Flow clauses = clauses_of(node);
    if (flow.is(Unknown) || clauses.is(Unknown)) return flow.is(Unknown) ? flow : clauses;
    flow.tables.merge(clauses.tables);
    if (flow.is(Fixed) || (flow.is(RowByRow) && !combines_rows(node))) return flow;

    if (body.grouping_sets.size() > 1) return obstacle("it has grouping sets");
    if (has(body.items, is_unnest))
      return obstacle("it unnests beside or above an aggregate or window");
    if (flow.is(ByGroup) && body.where) flow.filters.insert(body.where.get());
    if (body.having) flow.filters.insert(body.having.get());
    if (body.qualify) flow.filters.insert(body.qualify.get());
    flow.groups =
        flow.is(ByGroup) ? flow.groups.through(node, names_) : GroupColumns::of(node, names_);
    flow.way = ByGroup;
    return flow;
  }

  Flow set_operation(const Query& node) {
    const SetOperation& body = *as<SetOperation>(node);
    Flow clauses = clauses_of(node);
    if (clauses.is(Unknown)) return clauses;
    std::vector<Flow> sides;
    for (const Ref<Query>& input : body.inputs) sides.push_back(query(*input));
    const bool is_fixed =
        std::ranges::all_of(sides, [](const Flow& side) { return side.is(Fixed); });
    Flow flow{.way = is_fixed ? Fixed : RowByRow, .tables = clauses.tables};
    const bool is_distinct = !body.keeps_duplicates;
    for (Flow& side : sides) {
      if (side.is(Unknown)) return side;
      // An inner DISTINCT or UNION drops only what this one would.
      if (side.is(ByGroup) && !(is_distinct && side.groups.is_every_column()))
        return obstacle("it has an aggregate or window within a union");
      flow.has_fixed_rows |= side.has_fixed_rows || side.is(Fixed) != is_fixed;
      if (side.is(Fixed) == is_fixed) flow.tables.merge(side.tables);
      flow.filters.merge(side.filters);
    }
    if (is_fixed) return flow;
    if (body.kind == SetOperation::Kind::Except || body.kind == SetOperation::Kind::Intersect)
      return obstacle("it has EXCEPT or INTERSECT");
    if (is_distinct) {
      flow.way = ByGroup;
      flow.groups = GroupColumns::every_column();
    }
    return flow;
  }

  const IncrementQuestion& question_;
  QueryNames names_;
  std::map<CteId, Flow> ctes_;
};

constexpr const char* kNotUnderstood = "its SQL was not understood";

IncrementShape shape_of(Engine& engine, const Query& root, const IncrementQuestion& question) {
  // A collation makes rows equal in the query that differ in its table.
  CollationSearch collations;
  collations.query(root);
  if (collations.is_found) return {.obstacle = "it has a collation"};
  const Flow flow = FlowFinder(question, root).query(root);
  if (flow.is(Fixed)) return {.obstacle = kNotUnderstood};
  IncrementShape shape{
      .obstacle = flow.obstacle, .has_fixed_rows = flow.has_fixed_rows, .partners = flow.tables};
  if (!flow.is(ByGroup)) return shape;
  shape.group_columns = flow.groups.positions_in(question.output);
  if (shape.group_columns.empty()) return {.obstacle = kNotUnderstood};
  Query unfiltered = root;
  WithoutFilters(flow.filters).query(unfiltered);
  shape.unfiltered_sql = to_sql(unfiltered);
  // Its brackets may nest deeper than the parser allows, which throws.
  parse_query(engine, shape.unfiltered_sql, question.query.origin);
  return shape;
}

}  // namespace
}  // namespace reble::syntax

namespace reble {

IncrementShape increment_shape(Engine& engine, const IncrementQuestion& question) {
  const UserQuery& query = question.query;
  if (query.columns_vary) return {.obstacle = "it has a PIVOT"};
  try {
    return syntax::shape_of(engine, *parse_query(engine, query.sql, query.origin).root, question);
  } catch (const std::exception&) {
    throw_if_interrupted();
    return {.obstacle = syntax::kNotUnderstood};
  }
}

}  // namespace reble
