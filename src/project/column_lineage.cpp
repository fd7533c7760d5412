#include "project/column_lineage.h"

#include <format>
#include <ranges>

#include "query/expressions.h"

namespace reble {
namespace {

using Sources = std::set<ColumnName>;

// The columns that an expression can name.
struct NameScope {
  struct Entry {
    std::string source;
    TracedColumn column;
    bool is_in_star = true;
  };

  std::vector<Entry> entries;
  const NameScope* outer = nullptr;

  [[nodiscard]] Sources find(const Strings& parts) const {
    Sources found;
    bool is_known = false;
    const auto gather = [&](const std::function<bool(const Entry&)>& matches) {
      if (is_known) return;
      for (const Entry& entry : entries | std::views::filter(matches)) {
        found.insert_range(entry.column.sources);
        is_known = true;
      }
    };
    for (size_t i = 1; i < parts.size(); ++i)
      gather([&](const Entry& entry) {
        return entry.source == parts[i - 1] && same_name(entry.column.name, parts[i]);
      });
    gather([&](const Entry& entry) { return same_name(entry.column.name, parts[0]); });
    gather([&](const Entry& entry) { return entry.source == parts[0]; });
    return is_known || outer == nullptr ? found : outer->find(parts);
  }
};

void shape(QueryLineage& lineage, const Sources& sources, const char* how) {
  for (const ColumnName& source : sources) lineage.shaping.emplace(source, how);
}

Sources all_sources(const std::vector<TracedColumn>& columns) {
  Sources all;
  for (const TracedColumn& column : columns) all.insert_range(column.sources);
  return all;
}

void rename(std::vector<TracedColumn>& columns, const Json& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == columns.size()) columns.push_back(i == 0 ? TracedColumn() : columns.back());
    columns[i].name = names[i];
  }
}

class Tracer {
 public:
  // The inputs' columns, by their names as the query spells them, in lower case.
  explicit Tracer(std::map<std::string, QueryLineage> tables) : tables_(std::move(tables)) {}

  QueryLineage query(const Json& node, const NameScope* outer) {
    const auto visible = tables_;
    for (const Json& cte : member(member(node, "cte_map"), "map")) {
      QueryLineage lineage = query(cte.at("value").at("query").at("node"), outer);
      rename(lineage.columns, member(cte.at("value"), "aliases"));
      tables_[lower(cte.at("key").get<std::string>())] = std::move(lineage);
    }
    QueryLineage lineage =
        node.at("type") == "SELECT_NODE" ? select(node, outer) : combined(node, outer);
    tables_ = visible;
    return lineage;
  }

 private:
  Sources read_by(const Json& node, const NameScope& scope) {
    Sources sources;
    if (syntax::is_query(node)) {
      const QueryLineage inner = query(node, &scope);
      sources = all_sources(inner.columns);
      sources.insert_range(inner.shaping | std::views::keys);
    } else if (member(node, "class") == "STAR" || member(node, "class") == "POSITIONAL_REFERENCE") {
      sources = all_sources(expand(node, scope));
    } else if (const Strings parts = syntax::column_parts(node); !parts.empty()) {
      sources = scope.find(parts);
    } else if (node.is_structured()) {
      if (node.contains("schema")) sources = scope.find({lower(node.value("schema", ""))});
      for (const Json& child : node) sources.merge(read_by(child, scope));
    }
    return sources;
  }

  std::vector<TracedColumn> expand(const Json& star, const NameScope& scope) {
    const std::string source = lower(star.value("relation_name", ""));
    std::vector<TracedColumn> columns;
    for (const NameScope::Entry& entry : scope.entries) {
      const auto is_it = [&](const Json& name) {
        return name.is_string() && same_name(name.get<std::string>(), entry.column.name);
      };
      if ((source.empty() ? !entry.is_in_star : entry.source != source) ||
          std::ranges::any_of(member(star, "exclude_list"), is_it))
        continue;
      TracedColumn& column = columns.emplace_back(entry.column);
      for (const Json& change : member(star, "replace_list")) {
        if (is_it(change.at("key"))) column.sources = read_by(change.at("value"), scope);
      }
      for (const Json& change : member(star, "rename_list")) {
        if (is_it(member(change.at("key"), "column"))) column.name = change.at("value");
      }
    }
    return columns;
  }

  void add_join(const Json& node, NameScope& scope, QueryLineage& lineage) {
    const size_t first = scope.entries.size();
    add_source(node.at("left"), scope, lineage);
    const size_t middle = scope.entries.size();
    add_source(node.at("right"), scope, lineage);
    shape(lineage, read_by(member(node, "condition"), scope), "join");
    const std::string shared = lower(dump_json(member(node, "using_columns")));
    for (NameScope::Entry& right : scope.entries | std::views::drop(middle)) {
      if (node.at("join_type") == "SEMI" || node.at("join_type") == "ANTI")
        right.is_in_star = false;
      if (node.at("ref_type") != "NATURAL" && !shared.contains(dump_json(lower(right.column.name))))
        continue;
      for (const NameScope::Entry& left : std::span(scope.entries).subspan(first, middle - first)) {
        if (!same_name(left.column.name, right.column.name)) continue;
        shape(lineage, all_sources({left.column, right.column}), "join");
        right.is_in_star = false;
      }
    }
  }

  void add_source(const Json& node, NameScope& scope, QueryLineage& lineage) {
    const Json& type = node.at("type");
    if (type == "EMPTY") return;
    if (type == "JOIN") {
      add_join(node, scope, lineage);
      return;
    }
    QueryLineage source;
    if (type == "BASE_TABLE") {
      source = tables_[syntax::spelling_of(node)];
    } else if (type == "SUBQUERY") {
      source = query(node.at("subquery").at("node"), &scope);
    } else if (type == "PIVOT") {
      NameScope pivoted;
      add_source(node.at("source"), pivoted, source);
      for (const NameScope::Entry& entry : pivoted.entries) source.columns.push_back(entry.column);
      shape(source, all_sources(source.columns), "group");
    } else {
      source.columns = {
          {optional_member<std::string>(member(node, "function"), "function_name").value_or("col0"),
           read_by(node, scope)}};
      if (type == "TABLE_FUNCTION") shape(source, source.columns[0].sources, "join");
    }
    rename(source.columns, member(node, "column_name_alias"));
    lineage.shaping.merge(source.shaping);
    for (TracedColumn& column : source.columns)
      scope.entries.push_back({syntax::name_of(node), std::move(column)});
  }

  QueryLineage select(const Json& node, const NameScope* outer) {
    QueryLineage lineage;
    NameScope from{.outer = outer};
    add_source(node.at("from_table"), from, lineage);
    // A name that no table has may be an earlier item's alias.
    NameScope aliases{.outer = outer};
    from.outer = &aliases;
    for (const Json& item : node.at("select_list")) {
      if (item.at("class") == "STAR") {
        lineage.columns.append_range(expand(item, from));
        continue;
      }
      const Json& parts = member(item, "column_names");
      const std::string name =
          item.value("alias", parts.empty() ? std::format("#{}", lineage.columns.size() + 1)
                                            : parts.back().get<std::string>());
      const TracedColumn& column = lineage.columns.emplace_back(name, read_by(item, from));
      aliases.entries.push_back({"", column});
      if (node.at("aggregate_handling") == "FORCE_AGGREGATES" &&
          !syntax::has(item, syntax::is_aggregate))
        shape(lineage, column.sources, "group");
      if (syntax::has(item, syntax::is_unnest)) shape(lineage, column.sources, "join");
    }
    for (const char* clause : {"where_clause", "having", "qualify"})
      shape(lineage, read_by(member(node, clause), from), "filter");
    for (const Json& term : member(node, "group_expressions"))
      shape(lineage, read_by_term(term, from, lineage), "group");
    add_modifiers(node, from, lineage);
    return lineage;
  }

  // In GROUP BY and ORDER BY, a number is a position in the select list.
  Sources read_by_term(const Json& term, const NameScope& scope, const QueryLineage& lineage) {
    const Json& position = member(member(term, "value"), "value");
    if (position.is_number_integer() && position >= 1 && position <= lineage.columns.size())
      return lineage.columns[position.get<size_t>() - 1].sources;
    return member(term, "class") == "STAR" ? all_sources(lineage.columns) : read_by(term, scope);
  }

  void add_modifiers(const Json& node, const NameScope& scope, QueryLineage& lineage) {
    for (const Json& modifier : member(node, "modifiers")) {
      for (const Json& order : member(modifier, "orders"))
        shape(lineage, read_by_term(order.at("expression"), scope, lineage), "order");
      for (const Json& term : member(modifier, "distinct_on_targets"))
        shape(lineage, read_by_term(term, scope, lineage), "distinct");
      if (modifier.at("type") == "DISTINCT_MODIFIER" && !modifier.contains("distinct_on_targets"))
        shape(lineage, all_sources(lineage.columns), "distinct");
    }
  }

  // A set operation, or a recursive CTE, whose second half reads its first.
  QueryLineage combined(const Json& node, const NameScope* outer) {
    QueryLineage lineage = query(node.at("left"), outer);
    rename(lineage.columns, member(node, "aliases"));
    if (node.contains("cte_name")) tables_[lower(node.value("cte_name", ""))] = lineage;
    QueryLineage right = query(node.at("right"), outer);
    lineage.shaping.merge(right.shaping);
    for (size_t i = 0; i < right.columns.size(); ++i) {
      const auto same = [&](const TracedColumn& column) {
        return same_name(column.name, right.columns[i].name);
      };
      const size_t at = member(node, "setop_type") == "UNION_BY_NAME"
                            ? std::ranges::find_if(lineage.columns, same) - lineage.columns.begin()
                            : i;
      if (at >= lineage.columns.size()) lineage.columns.resize(at + 1, {right.columns[i].name, {}});
      lineage.columns[at].sources.merge(right.columns[i].sources);
    }
    const bool adds_up =
        (member(node, "setop_all") == true && node.value("setop_type", "").starts_with("UNION")) ||
        member(node, "union_all") == true;
    if (!adds_up) shape(lineage, all_sources(lineage.columns), "distinct");
    NameScope result;
    for (const TracedColumn& column : lineage.columns) result.entries.push_back({"", column});
    add_modifiers(node, result, lineage);
    return lineage;
  }

  std::map<std::string, QueryLineage> tables_;
};

}  // namespace

std::map<TableName, QueryLineage> trace_columns(
    Engine& engine, const Project& project,
    const std::function<Strings(const TableName&)>& columns_of) {
  std::map<TableName, QueryLineage> traced;
  for (const Model* model : project.models()) {
    std::map<std::string, QueryLineage> inputs;
    for (const auto& [spelling, table] : model->inputs) {
      const Strings names = traced.contains(table)
                                ? traced.at(table).columns |
                                      std::views::transform(&TracedColumn::name) |
                                      std::ranges::to<Strings>()
                                : columns_of(table);
      QueryLineage& input = inputs[lower(join(spelling, "."))] = {};
      for (const std::string& name : names) input.columns.push_back({name, {{table, name}}});
    }
    if (!model->query.obstacle.empty())
      throw Error(Exit::BadModel, model->query.obstacle, "lineage without a column still works")
          .at(model->query.origin);
    traced[model->table] = Tracer(inputs).query(
        parse_query(engine, model->query.sql, model->query.origin).root, nullptr);
  }
  return traced;
}

}  // namespace reble
