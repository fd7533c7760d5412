#include "query/group_columns.h"

#include <algorithm>
#include <ranges>

#include "query/expressions.h"

namespace reble::syntax {
namespace {

const Select& body_of(const Query& select) { return std::get<Select>(select.node); }

bool aggregates(const Query& select) {
  const Select& body = body_of(select);
  return !body.grouping_sets.empty() || body.having || body.groups_by_all ||
         has(select, is_aggregate);
}

// The list of DISTINCT ON, and the PARTITION BY list of each window.
std::vector<Exprs> partitionings(const Query& select) {
  std::vector<Exprs> lists;
  if (!body_of(select).distinct_on.empty()) lists.push_back(body_of(select).distinct_on);
  has(select, [&](const Expr& node) {
    if (const auto* window = as<Window>(node)) lists.push_back(window->partitions);
    return false;
  });
  return lists;
}

bool each_has(const std::vector<Exprs>& lists, const ExprTest& test) {
  return std::ranges::all_of(lists, [&](const Exprs& list) {
    return std::ranges::any_of(list, [&](const Ref<Expr>& term) { return test(*term); });
  });
}

auto items_named(const Select& select, const std::string& name) {
  return std::ranges::count(select.items, name,
                            [](const Ref<Expr>& item) { return name_of(*item); });
}

bool is_alias_in(const Select& select, const std::string& name, const Expr* other_than = nullptr) {
  return std::ranges::any_of(select.items, [&](const Ref<Expr>& item) {
    return item.get() != other_than && lower(item->alias) == name &&
           column_parts(*item) != Strings{name};
  });
}

// Whether it is this column of the FROM clause's only table, qualified or not.
bool is_only_tables(const Select& select, const Expr& expression, const std::string& column) {
  const Strings parts = column_parts(expression);
  return !is<Join>(*select.from) && !is_alias_in(select, column) &&
         (parts == Strings{column} || parts == Strings{name_of(*select.from), column});
}

// In "c.upper()" a column parses as the function's schema.
std::string receiver_of(const Expr& node) {
  const Call* call = call_of(node);
  return call ? call->function.schema : "";
}

// Whether the item follows from single rows. An alias in it may stand for one that does not.
bool is_plain_item(const Select& select, const Expr& item) {
  const auto is_unsteady = [](const Expr& node) {
    return is_aggregate(node) || is_window(node) || is_star(node) || is<Subquery>(node);
  };
  const auto names_other_item = [&](const Expr& node) {
    Strings parts = column_parts(node);
    if (!receiver_of(node).empty()) parts.push_back(lower(receiver_of(node)));
    return std::ranges::any_of(
        parts, [&](const std::string& part) { return is_alias_in(select, part, &item); });
  };
  return !has(item, is_unsteady) && !has(item, names_other_item) && has(item, is<ColumnRef, Expr>);
}

// Null if there is none, or if it picks or changes columns by a pattern.
const Star* first_star(const Select& select) {
  for (const Ref<Expr>& item : select.items) {
    if (!has(*item, is_star)) continue;
    const auto* star = as<Star>(*item);
    return star && !star->is_columns && !star->pattern ? star : nullptr;
  }
  return nullptr;
}

// Unless its EXCLUDE, REPLACE or RENAME has the name.
bool star_has(const Star& star, const std::string& column) {
  Strings changed;
  for (const Strings& parts : star.excluded) changed.push_back(parts.back());
  for (const Star::Replacement& change : star.replaced) changed.push_back(change.column);
  for (const Star::Renaming& change : star.renamed)
    changed.insert(changed.end(), {change.column.back(), change.name});
  return !std::ranges::contains(changed, column, lower);
}

}  // namespace

QueryNames::QueryNames(const Query& root, const std::set<std::string>& input_columns)
    : input_columns_(input_columns) {
  QueryNames::query(root);
}

void QueryNames::expression(const Expr& node) {
  if (!node.alias.empty()) ++aliases_[lower(node.alias)];
  const auto* star = as<Star>(node);
  hides_names_ |= is_unnest(node) || (star && (star->is_columns || !star->renamed.empty()));
  descend(node);
}

void QueryNames::source(const Source& node) {
  hides_names_ |= !node.column_aliases.empty() || is<TableFunction>(node);
  descend(node);
}

void QueryNames::query(const Query& node) {
  for (const Cte& cte : node.ctes) hides_names_ |= !cte.columns.empty();
  descend(node);
}

bool QueryNames::is_unambiguous(const std::string& alias) const {
  return !hides_names_ && !input_columns_.contains(alias) && aliases_.contains(alias) &&
         aliases_.at(alias) == 1;
}

bool combines_rows(const Query& select) {
  return aggregates(select) || has(select, is_window) || body_of(select).is_distinct;
}

GroupColumns GroupColumns::every_column() {
  GroupColumns groups;
  groups.is_every_column_ = true;
  return groups;
}

// Beside an aggregate, an item without one is the same for all rows of a group, or would not bind.
GroupColumns GroupColumns::of(const Query& select, const QueryNames& names) {
  const Select& body = body_of(select);
  const std::vector<Exprs> lists = partitionings(select);
  if (lists.empty() && !aggregates(select) && has(body.items, is_star)) return every_column();
  GroupColumns groups;
  groups.add_items(select, names, [](const Expr& /*item*/) { return true; });
  if (lists.empty() || is<Join>(*body.from)) return groups;
  for (const Ref<Expr>& term : lists.front()) {
    if (const Strings parts = column_parts(*term); !parts.empty())
      groups.add_from_star(select, parts.back());
  }
  return groups;
}

void GroupColumns::add_items(const Query& select, const QueryNames& names,
                             const ExprTest& is_steady) {
  const Select& body = body_of(select);
  const std::vector<Exprs> lists = partitionings(select);
  bool follows_star = false;
  for (size_t position = 0; position < body.items.size(); ++position) {
    const Expr& item = *body.items[position];
    follows_star |= has(item, is_star);
    const std::string name = name_of(item);
    const Strings parts = column_parts(item);
    const auto is_item = [&](const Expr& term) {
      return same_expression(term, item) ||
             (names.is_unambiguous(name) && column_parts(term) == Strings{name}) ||
             (!parts.empty() && is_only_tables(body, item, parts.back()) &&
              is_only_tables(body, term, parts.back()));
    };
    if (!is_plain_item(body, item) || !is_steady(item) || !each_has(lists, is_item)) continue;
    const bool owns_name =
        items_named(body, name) == 1 && (!follows_star || names.is_unambiguous(name));
    if (!follows_star || owns_name)
      columns_.push_back(
          {owns_name ? name : "", follows_star ? std::nullopt : std::optional(position)});
  }
}

void GroupColumns::add_from_star(const Query& select, const std::string& name) {
  const Select& body = body_of(select);
  const Star* star = first_star(body);
  if (star != nullptr && star_has(*star, name) && items_named(body, name) == 0 &&
      each_has(partitionings(select),
               [&](const Expr& term) { return is_only_tables(body, term, name); }))
    columns_.push_back({name, std::nullopt});
}

bool GroupColumns::is_named_by(const Expr& expression) const {
  const Strings parts = column_parts(expression);
  return (parts.size() == 1 || (parts.size() == 2 && parts[0] == source_)) &&
         std::ranges::contains(columns_, parts.back(), &Column::name);
}

GroupColumns GroupColumns::through(const Query& select, const QueryNames& names) const {
  const Star* star = first_star(body_of(select));
  if (is_every_column_) {
    const bool hands_on_all =
        star != nullptr && body_of(select).items.size() == 1 && star->replaced.empty();
    return hands_on_all && partitionings(select).empty() && !aggregates(select) ? *this
                                                                                : GroupColumns();
  }
  GroupColumns kept;
  kept.add_items(select, names, [&](const Expr& item) { return is_named_by(item); });
  if (star == nullptr) return kept;
  const std::string starred = lower(star->table);
  if (starred.empty() ? !is_leftmost_ : starred != source_) return kept;
  for (const Column& column : columns_) {
    if (!column.name.empty()) kept.add_from_star(select, column.name);
  }
  return kept;
}

void GroupColumns::come_from(const std::string& source) { source_ = source; }

bool GroupColumns::pass_join(const Join& join, bool is_left, bool keeps_unmatched) {
  const Source& other = *(is_left ? join.right : join.left);
  is_leftmost_ &= is_left;
  if (is_every_column_ || join.pairing != Join::Pairing::Condition || !named(other) ||
      (!join.using_columns.empty() && !is_left))
    return false;
  const auto is_other_column = [&](const Expr& node) {
    const Strings parts = column_parts(node);
    const bool is_theirs = parts.size() == 2 && parts[0] == name_of(other);
    const std::string receiver = receiver_of(node);
    return is<Subquery>(node) || is<PositionRef>(node) || is_star(node) ||
           (!receiver.empty() && receiver != "main") ||
           (!parts.empty() && !is_theirs && !is_named_by(node));
  };
  const auto is_ours = [&](const std::string& name) {
    return std::ranges::contains(columns_, lower(name), &Column::name);
  };
  return keeps_unmatched || (!(join.condition && has(*join.condition, is_other_column)) &&
                             std::ranges::all_of(join.using_columns, is_ours));
}

std::vector<size_t> GroupColumns::positions_in(const Fields& output) const {
  std::set<size_t> positions;
  for (size_t i = 0; is_every_column_ && i < output.size(); ++i) positions.insert(i);
  for (const auto& [name, position] : columns_) {
    if (position) {
      positions.insert(*position);
    } else if (const Field* column = find_named(output, name)) {
      positions.insert(column - output.data());
    }
  }
  return {positions.begin(), positions.end()};
}

}  // namespace reble::syntax
