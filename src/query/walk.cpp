#include "query/walk.h"

#include <algorithm>

namespace reble::syntax {
namespace {

template <typename Node, typename... Kinds>
concept OneOf = (std::same_as<std::remove_const_t<Node>, Kinds> || ...);

// Hands each Ref to a child that is present to `act`. It serves const and other nodes alike.
template <typename Act>
struct Children {
  Act act;

  template <typename... Parts>
  void all(Parts&... parts) {
    (of(parts), ...);
  }

  void of(OneOf<Ref<Expr>, Ref<Source>, Ref<Query>> auto& child) {
    if (child) act(child);
  }
  void of(std::ranges::range auto& list) {
    for (auto& item : list) of(item);
  }
  void of(OneOf<Literal, ColumnRef, PositionRef, Parameter, DefaultValue, OneRow,
                Listing> auto& /*leaf*/) {}
  void of(OneOf<SortKey, Star::Replacement, Cast, Collate> auto& node) { of(node.value); }
  void of(OneOf<Star> auto& node) { all(node.replaced, node.pattern); }
  void of(OneOf<Call> auto& node) { all(node.arguments, node.filter, node.order); }
  void of(OneOf<Window> auto& node) {
    all(node.call, node.partitions, node.order, node.frame.start.distance, node.frame.end.distance);
  }
  void of(OneOf<Comparison> auto& node) { all(node.left, node.right); }
  void of(OneOf<Between> auto& node) { all(node.value, node.low, node.high); }
  void of(OneOf<Operation> auto& node) { of(node.operands); }
  void of(OneOf<Slice> auto& node) { all(node.list, node.begin, node.end, node.step); }
  void of(OneOf<Case::Branch> auto& node) { all(node.condition, node.result); }
  void of(OneOf<Case> auto& node) { all(node.branches, node.otherwise); }
  void of(OneOf<Lambda> auto& node) { all(node.parameters, node.body); }
  void of(OneOf<Subquery> auto& node) { all(node.query, node.value); }

  void of(OneOf<Scan, FileScan, CteRef> auto& node) { of(node.at); }
  void of(OneOf<Values> auto& node) { of(node.rows); }
  void of(OneOf<DerivedTable, Description> auto& node) { of(node.query); }
  void of(OneOf<TableFunction> auto& node) { of(node.call); }
  void of(OneOf<Join> auto& node) { all(node.left, node.right, node.condition); }
  void of(OneOf<Pivot::Entry> auto& node) { of(node.pattern); }
  void of(OneOf<Pivot::Axis> auto& node) { all(node.values, node.entries); }
  void of(OneOf<Pivot> auto& node) { all(node.source, node.aggregates, node.axes); }

  void of(OneOf<Cte> auto& node) { all(node.query, node.key); }
  void of(OneOf<Select> auto& node) {
    all(node.distinct_on, node.items, node.from, node.where, node.group_by, node.having,
        node.qualify);
  }
  void of(OneOf<SetOperation> auto& node) { of(node.inputs); }
  void of(OneOf<Recursion> auto& node) { all(node.start, node.step, node.key); }

  void of(OneOf<Expr, Source> auto& node) {
    std::visit([this](auto& kind) { this->of(kind); }, node.node);
  }
  void of(OneOf<Query> auto& node) {
    all(node.ctes, node.order);
    if (node.limit) all(node.limit->count, node.limit->offset);
    std::visit([this](auto& kind) { this->of(kind); }, node.node);
  }
};

struct WalkChild {
  Walk& walk;

  void operator()(const Ref<Expr>& child) const { walk.expression(*child); }
  void operator()(const Ref<Source>& child) const { walk.source(*child); }
  void operator()(const Ref<Query>& child) const { walk.query(*child); }
};

struct RewriteChild {
  Rewrite& rewrite;

  void operator()(Ref<Expr>& child) const { replace(child, &Rewrite::expression); }
  void operator()(Ref<Source>& child) const { replace(child, &Rewrite::source); }
  void operator()(Ref<Query>& child) const { replace(child, &Rewrite::query); }

  template <typename Node>
  void replace(Ref<Node>& child, void (Rewrite::*change)(Node&)) const {
    auto copy = std::make_shared<Node>(*child);
    (rewrite.*change)(*copy);
    child = Ref<Node>(std::shared_ptr<const Node>(std::move(copy)));
  }
};

struct OwnExpressions : Walk {
  std::vector<const Expr*> found;

  void expression(const Expr& node) override { found.push_back(&node); }
  void source(const Source& /*node*/) override {}
  void query(const Query& /*node*/) override {}
};

struct Search : Walk {
  explicit Search(const ExprTest& wanted) : test(wanted) {}

  void expression(const Expr& node) override {
    is_found = is_found || test(node);
    if (!is_found) descend(node);
  }
  void query(const Query& /*node*/) override {}

  const ExprTest& test;
  bool is_found = false;
};

}  // namespace

void Walk::descend(const Expr& node) { Children<WalkChild>{{*this}}.of(node); }
void Walk::descend(const Source& node) { Children<WalkChild>{{*this}}.of(node); }
void Walk::descend(const Query& node) { Children<WalkChild>{{*this}}.of(node); }

void Rewrite::descend(Expr& node) { Children<RewriteChild>{{*this}}.of(node); }
void Rewrite::descend(Source& node) { Children<RewriteChild>{{*this}}.of(node); }
void Rewrite::descend(Query& node) { Children<RewriteChild>{{*this}}.of(node); }

std::vector<const Expr*> expressions_of(const Query& node) {
  OwnExpressions own;
  own.descend(node);
  return std::move(own.found);
}

bool has(const Expr& node, const ExprTest& test) {
  Search search(test);
  search.expression(node);
  return search.is_found;
}

bool has(const Exprs& nodes, const ExprTest& test) {
  return std::ranges::any_of(nodes, [&](const Ref<Expr>& node) { return has(*node, test); });
}

bool has(const Query& node, const ExprTest& test) {
  Search search(test);
  search.descend(node);
  return search.is_found;
}

}  // namespace reble::syntax
