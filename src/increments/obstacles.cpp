#include "increments/obstacles.h"

#include <format>

#include "increments/finding.h"
#include "increments/steadiness.h"
#include "query/expressions.h"
#include "query/query_facts.h"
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
    const bool is_keyword = column_parts(node) == Strings{"current_date"};
    if (is_keyword ? has_date_column_ : same_name(node.alias, "current_date"))
      refuse_at(node.place, "a column is called current_date", "rename it");
    if (calls(node, {"any_value", "arbitrary"}) && minds_order(node)) any_value_ = &node;
    if (const Strings name = column_parts(node); name.size() > 2) long_names_.push_back(&node);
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
    if (const auto* derived = as<DerivedTable>(node);
        derived != nullptr && node.column_aliases.empty())
      refuse_made_up_names(*derived->query);
    sources_[name_of(node)].insert(
        named(node) != nullptr && node.alias.empty() ? spelling_of(*named(node)) : "");
    descend(node);
  }

  void query(const Query& node) override {
    has_inner_order_ |= std::exchange(has_started_, true) && !node.order.empty();
    for (const Cte& cte : node.ctes) {
      if (cte.columns.empty()) refuse_made_up_names(*cte.query);
    }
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

  // What only the whole query shows.
  void finish() const {
    if (any_value_ != nullptr && has_inner_order_)
      refuse_at(any_value_->place, "any_value may rely on the ORDER BY of a subquery",
                "give it an ORDER BY of its own");
    // Parts know a table by its last name alone.
    for (const Expr* column : long_names_) {
      const Strings name = column_parts(*column);
      for (size_t length = 2; length < name.size(); ++length) {
        const auto tables = sources_.find(name[length - 1]);
        if (tables != sources_.end() && tables->second.size() > 1 &&
            tables->second.contains(join(name | std::views::take(length), ".")))
          refuse_at(column->place, "two of its tables are called " + tables->first,
                    "give each an alias");
      }
    }
  }

 private:
  // A column without an alias is named after its SQL, which an increment rewrites.
  static void refuse_made_up_names(const Query& query) {
    if (const auto* operation = as<SetOperation>(query))
      refuse_made_up_names(*operation->inputs.at(0));
    const auto* select = as<Select>(query);
    for (const Ref<Expr>& item : select != nullptr ? select->items : Exprs()) {
      if (item->alias.empty() && !is_star(*item) &&
          has(*item, [](const Expr& node) { return is_date(node) || is<Subquery>(node); }))
        refuse_at(item->place, "a column has no name", "give it an alias");
    }
  }

  bool has_date_column_;
  bool has_started_ = false;
  bool has_inner_order_ = false;
  const Expr* any_value_ = nullptr;
  std::vector<const Expr*> long_names_;
  std::map<std::string, std::set<std::string>> sources_;  // The spellings behind each name.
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

bool is_date(const Expr& node) {
  const auto* call = as<Call>(node);
  return column_parts(node) == Strings{"current_date"} ||
         (call != nullptr && call->arguments.empty() &&
          clock_use_of(lower(call->function.name)) == ClockUse::Day);
}

Query without_idle_limits(Query query) {
  IdleLimits().query(query);
  return query;
}

void refuse_obstacles(const Query& query, const std::set<std::string>& input_columns) {
  ObstacleSearch search(input_columns.contains("current_date"));
  search.query(query);
  search.finish();
}

}  // namespace reble::syntax
