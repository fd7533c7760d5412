#include "increments/obstacles.h"

#include <format>

#include "increments/finding.h"
#include "increments/steadiness.h"
#include "query/expressions.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

[[noreturn]] void refuse_at(Place place, std::string words, std::string advice) {
  throw Obstacle({place.offset, std::move(words), std::move(advice)});
}

class ObstacleSearch : public Walk {
 public:
  explicit ObstacleSearch(bool has_date_column) : has_date_column_(has_date_column) {}

  void expression(const Expr& node) override {
    // It makes rows equal in the query that differ in its table.
    if (is<Collate>(node))
      refuse_at(as<Collate>(node)->value->place, "it has a collation",
                "compare and group by lower(…) instead");
    if (follows_stored_order(node))
      refuse_at(node.place,
                std::format("{} takes rows in the order in which they are stored",
                            call_of(node)->function.name),
                "give it an ORDER BY");
    const bool is_date = column_parts(node) == Strings{"current_date"};
    if (is_date ? has_date_column_ : same_name(node.alias, "current_date"))
      refuse_at(node.place, "a column is called current_date", "rename it");
    descend(node);
  }

  void source(const Source& node) override {
    if (minds_order(node))
      refuse_at(node.place, node.sample ? "it has a sample" : "it has a positional join",
                "pick or pair rows by their values instead");
    const auto* function = as<TableFunction>(node);
    if ((function != nullptr && calls(*function->call, {"query_table"})) || is<Description>(node) ||
        is<Listing>(node) || (named(node) != nullptr && named(node)->at))
      refuse_at(node.place, "it reads a table other than by its plain name", "name it in FROM");
    descend(node);
  }

  void query(const Query& node) override {
    const auto* select = as<Select>(node);
    if (select != nullptr && select->sample)
      refuse_at(select->items.front()->place, "it has a sample",
                "pick rows by a hash of their key instead");
    if (minds_order(node)) {
      const Ref<Expr> picker = !node.limit         ? select->distinct_on.front()
                               : node.limit->count ? node.limit->count
                                                   : node.limit->offset;
      refuse_at(picker->place,
                std::format("it has {} without ORDER BY", node.limit ? "a LIMIT" : "DISTINCT ON"),
                "add one");
    }
    descend(node);
  }

 private:
  bool has_date_column_;
};

bool gives_one_row(const Query& query);

bool gives_one_row(const Source& source) {
  if (const auto* derived = as<DerivedTable>(source)) return gives_one_row(*derived->query);
  const auto* joined = as<Join>(source);
  return joined != nullptr && joined->kind == Join::Kind::Inner && gives_one_row(*joined->left) &&
         gives_one_row(*joined->right);
}

bool gives_one_row(const Query& query) {
  const auto* select = as<Select>(query);
  return select != nullptr && select->grouping_sets.empty() && !select->groups_by_all &&
         !has(select->items, is_unnest) &&
         (has(select->items, is_aggregate) || gives_one_row(*select->from));
}

struct IdleLimits : Rewrite {
  void query(Query& node) override {
    descend(node);
    if (!node.limit || !node.limit->count || node.limit->offset || node.limit->is_percentage)
      return;
    const auto* count = as<Literal>(*node.limit->count);
    const auto* number = count == nullptr ? nullptr : std::get_if<Int128>(&count->value);
    if (number != nullptr && count->type->is("INTEGER") && *number > 0 && gives_one_row(node))
      node.limit.reset();
  }
};

}  // namespace

Query without_idle_limits(Query query) {
  IdleLimits().query(query);
  return query;
}

void refuse_obstacles(const Query& query, const std::set<std::string>& input_columns) {
  ObstacleSearch(input_columns.contains("current_date")).query(query);
}

}  // namespace reble::syntax
