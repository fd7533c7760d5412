#include "query/group_columns.h"

#include <algorithm>
#include <ranges>

namespace reble {
namespace {

bool is_star(const Json& node) { return member(node, "class") == "STAR"; }

const Json* distinct_of(const Json& select) {
  for (const Json& modifier : member(select, "modifiers")) {
    if (modifier.at("type") == "DISTINCT_MODIFIER") return &modifier;
  }
  return nullptr;
}

bool aggregates(const Json& select) {
  return select.contains("group_sets") || select.contains("having") ||
         select.at("aggregate_handling") != "STANDARD_HANDLING" ||
         syntax::has(select, syntax::is_aggregate);
}

// The PARTITION BY list of each window, and that of DISTINCT ON.
std::vector<Json> partitionings(const Json& select) {
  std::vector<Json> lists;
  syntax::has(select, [&](const Json& node) {
    if (syntax::is_window(node)) lists.push_back(member(node, "partitions"));
    if (node.contains("distinct_on_targets")) lists.push_back(node.at("distinct_on_targets"));
    return false;
  });
  return lists;
}

bool is_alias_in(const Json& select, const std::string& name, const Json* other_than = nullptr) {
  return std::ranges::any_of(select.at("select_list"), [&](const Json& item) {
    return &item != other_than && syntax::alias_of(item) == name &&
           syntax::column_parts(item) != Strings{name};
  });
}

// Whether it is this column of the FROM clause's only table, qualified or not.
bool is_only_tables(const Json& select, const Json& expression, const std::string& column) {
  const Json& from = select.at("from_table");
  const Strings parts = syntax::column_parts(expression);
  return from.at("type") != "JOIN" && !is_alias_in(select, column) &&
         (parts == Strings{column} || parts == Strings{syntax::name_of(from), column});
}

// Whether the item follows from single rows. An alias in it may stand for one that does not.
bool is_plain_item(const Json& select, const Json& item) {
  const auto is_unsteady = [](const Json& node) {
    return syntax::is_aggregate(node) || syntax::is_window(node) || is_star(node) ||
           member(node, "class") == "SUBQUERY";
  };
  const auto names_other_item = [&](const Json& node) {
    const Strings parts = syntax::column_parts(node);
    const std::string receiver = lower(optional_member<std::string>(node, "schema").value_or(""));
    return std::ranges::any_of(
               parts, [&](const std::string& part) { return is_alias_in(select, part, &item); }) ||
           (!receiver.empty() && is_alias_in(select, receiver, &item));
  };
  return !syntax::has(item, is_unsteady) && !syntax::has(item, names_other_item) &&
         syntax::has(item, [](const Json& node) { return node.contains("column_names"); });
}

// Null if there is none, or if it picks or changes columns by a pattern.
const Json* first_star(const Json& select) {
  for (const Json& item : select.at("select_list")) {
    if (!syntax::has(item, is_star)) continue;
    return is_star(item) && member(item, "columns") != true && !item.contains("expr") ? &item
                                                                                      : nullptr;
  }
  return nullptr;
}

// Unless its EXCLUDE, REPLACE or RENAME has the name.
bool star_has(const Json& star, const std::string& column) {
  Json changes = star;
  changes.erase("relation_name");
  return !lower(dump_json(changes)).contains(dump_json(Json(column)));
}

}  // namespace

QueryNames::QueryNames(const Json& root, const std::set<std::string>& input_columns)
    : input_columns_(input_columns) {
  count(root);
}

void QueryNames::count(const Json& node) {
  if (!node.is_structured()) return;
  if (node.contains("class") && node.contains("alias")) ++aliases_[syntax::alias_of(node)];
  hides_names_ |= node.contains("aliases") || node.contains("column_name_alias") ||
                  node.contains("rename_list") || node.contains("function") ||
                  syntax::is_unnest(node) || member(node, "columns") == true;
  for (const Json& child : node) count(child);
}

bool QueryNames::is_unambiguous(const std::string& alias) const {
  return !hides_names_ && !input_columns_.contains(alias) && aliases_.contains(alias) &&
         aliases_.at(alias) == 1;
}

bool combines_rows(const Json& select) {
  return aggregates(select) || syntax::has(select, syntax::is_window) ||
         distinct_of(select) != nullptr;
}

GroupColumns GroupColumns::every_column() {
  GroupColumns groups;
  groups.is_every_column_ = true;
  return groups;
}

// Beside an aggregate, an item without one is the same for all rows of a group, or would not bind.
GroupColumns GroupColumns::of(const Json& select, const QueryNames& names) {
  const std::vector<Json> lists = partitionings(select);
  if (lists.empty() && !aggregates(select) && syntax::has(select.at("select_list"), is_star))
    return every_column();
  GroupColumns groups;
  groups.add_items(select, names, [](const Json& /*item*/) { return true; });
  if (lists.empty() || select.at("from_table").at("type") == "JOIN") return groups;
  for (const Json& term : lists.front()) {
    if (const Strings parts = syntax::column_parts(term); !parts.empty())
      groups.add_from_star(select, parts.back());
  }
  return groups;
}

void GroupColumns::add_items(const Json& select, const QueryNames& names,
                             const std::function<bool(const Json&)>& is_steady) {
  const std::vector<Json> lists = partitionings(select);
  const Json& items = select.at("select_list");
  bool follows_star = false;
  for (size_t position = 0; position < items.size(); ++position) {
    const Json& item = items[position];
    follows_star |= syntax::has(item, is_star);
    const std::string name = syntax::name_of(item);
    const Strings parts = syntax::column_parts(item);
    const auto is_item = [&](const Json& term) {
      return syntax::same_expression(term, item) ||
             (names.is_unambiguous(name) && syntax::column_parts(term) == Strings{name}) ||
             (!parts.empty() && is_only_tables(select, item, parts.back()) &&
              is_only_tables(select, term, parts.back()));
    };
    if (!is_plain_item(select, item) || !is_steady(item) ||
        !std::ranges::all_of(lists,
                             [&](const Json& list) { return std::ranges::any_of(list, is_item); }))
      continue;
    const bool owns_name = std::ranges::count(items, name, syntax::name_of) == 1 &&
                           (!follows_star || names.is_unambiguous(name));
    if (!follows_star || owns_name)
      columns_.push_back(
          {owns_name ? name : "", follows_star ? std::nullopt : std::optional(position)});
  }
}

void GroupColumns::add_from_star(const Json& select, const std::string& name) {
  const Json& items = select.at("select_list");
  const auto is_partition = [&](const Json& list) {
    return std::ranges::any_of(
        list, [&](const Json& term) { return is_only_tables(select, term, name); });
  };
  const Json* star = first_star(select);
  if (star != nullptr && star_has(*star, name) &&
      !std::ranges::contains(items, name, syntax::name_of) &&
      std::ranges::all_of(partitionings(select), is_partition))
    columns_.push_back({name, std::nullopt});
}

bool GroupColumns::is_named_by(const Json& expression) const {
  const Strings parts = syntax::column_parts(expression);
  return (parts.size() == 1 || (parts.size() == 2 && parts[0] == source_)) &&
         std::ranges::contains(columns_, parts.back(), &Column::name);
}

GroupColumns GroupColumns::through(const Json& select, const QueryNames& names) const {
  const Json* star = first_star(select);
  if (is_every_column_) {
    const bool hands_on_all =
        star != nullptr && select.at("select_list").size() == 1 && !star->contains("replace_list");
    return hands_on_all && partitionings(select).empty() && !aggregates(select) ? *this
                                                                                : GroupColumns();
  }
  GroupColumns kept;
  kept.add_items(select, names, [&](const Json& item) { return is_named_by(item); });
  if (star == nullptr) return kept;
  const std::string starred = lower(star->value("relation_name", ""));
  if (starred.empty() ? !is_leftmost_ : starred != source_) return kept;
  for (const Column& column : columns_) {
    if (!column.name.empty()) kept.add_from_star(select, column.name);
  }
  return kept;
}

void GroupColumns::come_from(const std::string& source) { source_ = source; }

bool GroupColumns::pass_join(const Json& join, bool is_left, bool keeps_unmatched) {
  const Json& other = join.at(is_left ? "right" : "left");
  is_leftmost_ &= is_left;
  const bool shares_names = join.contains("using_columns");
  if (is_every_column_ || join.at("ref_type") != "REGULAR" || other.at("type") != "BASE_TABLE" ||
      (shares_names && !is_left))
    return false;
  const auto is_other_column = [&](const Json& node) {
    const Strings parts = syntax::column_parts(node);
    const bool is_theirs = parts.size() == 2 && parts[0] == syntax::name_of(other);
    return member(node, "class") == "SUBQUERY" || member(node, "class") == "POSITIONAL_REFERENCE" ||
           is_star(node) || (node.contains("schema") && node.at("schema") != "main") ||
           (!parts.empty() && !is_theirs && !is_named_by(node));
  };
  const auto is_ours = [&](const Json& name) {
    return std::ranges::contains(columns_, lower(name.get<std::string>()), &Column::name);
  };
  return keeps_unmatched || (!syntax::has(member(join, "condition"), is_other_column) &&
                             std::ranges::all_of(member(join, "using_columns"), is_ours));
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

}  // namespace reble
