#include "query/query_lineage.h"

#include <format>
#include <ranges>

#include "query/expressions.h"
#include "query/walk.h"

namespace reble::syntax {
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

void rename(std::vector<TracedColumn>& columns, const Strings& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == columns.size()) columns.push_back(i == 0 ? TracedColumn() : columns.back());
    columns[i].name = names[i];
  }
}

class Tracer {
 public:
  explicit Tracer(std::map<std::string, QueryLineage> tables) : tables_(std::move(tables)) {}

  QueryLineage query(const Query& node, const NameScope* outer) {
    for (const Cte& cte : node.ctes) {
      QueryLineage lineage = query(*cte.query, outer);
      rename(lineage.columns, cte.columns);
      ctes_[cte.id] = std::move(lineage);
    }
    return is<Select>(node) ? select(node, outer) : combined(node, outer);
  }

  std::set<std::pair<ColumnName, ColumnName>> matched;

 private:
  void match(const Sources& left, const Sources& right) {
    for (const ColumnName& one : left) {
      for (const ColumnName& other : right) {
        if (one != other) matched.emplace(one, other);
      }
    }
  }

  // Gathers the sources of all that a part of a query names.
  struct Reads : Walk {
    Reads(Tracer& owner, const NameScope& names) : tracer(owner), scope(names) {}

    void query(const Query& node) override { add_query(node); }

    // Returns the sources of its columns.
    Sources add_query(const Query& node) {
      const QueryLineage inner = tracer.query(node, &scope);
      Sources of_columns = all_sources(inner.columns);
      sources.insert_range(of_columns);
      sources.insert_range(inner.shaping | std::views::keys);
      return of_columns;
    }

    void expression(const Expr& node) override {
      const auto* comparison = as<Comparison>(node);
      const auto* subquery = as<Subquery>(node);
      if (comparison && (comparison->comparator == Comparator::Equal ||
                         comparison->comparator == Comparator::NotDistinct)) {
        const Sources left = tracer.read_by(comparison->left, scope);
        const Sources right = tracer.read_by(comparison->right, scope);
        tracer.match(left, right);
        sources.insert_range(left);
        sources.insert_range(right);
        return;
      }
      if (subquery && subquery->value) {
        const Sources value = tracer.read_by(subquery->value, scope);
        tracer.match(value, add_query(*subquery->query));
        sources.insert_range(value);
        return;
      }
      add_own(node);
      if (!is<Star>(node)) descend(node);
    }

    void add_own(const Expr& node) {
      if (const auto* star = as<Star>(node))
        sources.merge(all_sources(tracer.expand(*star, scope)));
      if (is<PositionRef>(node)) sources.merge(all_sources(tracer.expand({}, scope)));
      if (is<ColumnRef>(node)) sources.merge(scope.find(column_parts(node)));
      if (const Call* call = call_of(node); call && !call->function.schema.empty())
        sources.merge(scope.find({lower(call->function.schema)}));
    }

    Tracer& tracer;
    const NameScope& scope;
    Sources sources;
  };

  Sources read_by(const Ref<Expr>& node, const NameScope& scope) {
    Reads reads(*this, scope);
    if (node) reads.expression(*node);
    return std::move(reads.sources);
  }

  std::vector<TracedColumn> expand(const Star& star, const NameScope& scope) {
    const std::string source = lower(star.table);
    std::vector<TracedColumn> columns;
    for (const NameScope::Entry& entry : scope.entries) {
      const auto is_it = [&](const Strings& parts) {
        return same_name(parts.back(), entry.column.name) &&
               (parts.size() == 1 || same_name(parts[parts.size() - 2], entry.source));
      };
      if ((source.empty() ? !entry.is_in_star : entry.source != source) ||
          std::ranges::any_of(star.excluded, is_it))
        continue;
      TracedColumn& column = columns.emplace_back(entry.column);
      for (const Star::Replacement& change : star.replaced) {
        if (is_it({change.column})) column.sources = read_by(change.value, scope);
      }
      for (const Star::Renaming& change : star.renamed) {
        if (is_it(change.column)) column.name = change.name;
      }
    }
    return columns;
  }

  void add_join(const Join& node, NameScope& scope, QueryLineage& lineage) {
    const size_t first = scope.entries.size();
    add_source(*node.left, scope, lineage);
    const size_t middle = scope.entries.size();
    add_source(*node.right, scope, lineage);
    shape(lineage, read_by(node.condition, scope), "join");
    for (NameScope::Entry& right : scope.entries | std::views::drop(middle)) {
      const auto is_it = [&](const std::string& name) {
        return same_name(name, right.column.name);
      };
      if (node.kind == Join::Kind::Semi || node.kind == Join::Kind::Anti) right.is_in_star = false;
      if (node.pairing != Join::Pairing::Natural && std::ranges::none_of(node.using_columns, is_it))
        continue;
      for (const NameScope::Entry& left : std::span(scope.entries).subspan(first, middle - first)) {
        if (!is_it(left.column.name)) continue;
        shape(lineage, all_sources({left.column, right.column}), "join");
        match(left.column.sources, right.column.sources);
        right.is_in_star = false;
      }
    }
  }

  QueryLineage single_source(const Source& node, const NameScope& scope) {
    if (const auto* cte = as<CteRef>(node)) return ctes_[cte->cte];
    if (const NamedSource* table = named(node)) return tables_[spelling_of(*table)];
    if (const auto* derived = as<DerivedTable>(node)) return query(*derived->query, &scope);
    QueryLineage source;
    if (const auto* pivot = as<Pivot>(node)) {
      NameScope pivoted;
      add_source(*pivot->source, pivoted, source);
      for (const NameScope::Entry& entry : pivoted.entries) source.columns.push_back(entry.column);
      shape(source, all_sources(source.columns), "group");
      return source;
    }
    Reads reads(*this, scope);
    reads.source(node);
    const auto* function = as<TableFunction>(node);
    const Call* call = function ? call_of(*function->call) : nullptr;
    source.columns = {{call ? call->function.name : "col0", reads.sources}};
    if (function) shape(source, reads.sources, "join");
    return source;
  }

  void add_source(const Source& node, NameScope& scope, QueryLineage& lineage) {
    if (is<OneRow>(node)) return;
    if (const auto* joined = as<Join>(node)) {
      add_join(*joined, scope, lineage);
      return;
    }
    QueryLineage source = single_source(node, scope);
    rename(source.columns, node.column_aliases);
    lineage.shaping.merge(source.shaping);
    for (TracedColumn& column : source.columns)
      scope.entries.push_back({name_of(node), std::move(column)});
  }

  QueryLineage select(const Query& whole, const NameScope* outer) {
    const Select& node = *as<Select>(whole);
    QueryLineage lineage;
    NameScope from{.outer = outer};
    add_source(*node.from, from, lineage);
    // A name that no table has may be an earlier item's alias.
    NameScope aliases{.outer = outer};
    from.outer = &aliases;
    for (const Ref<Expr>& item : node.items) {
      if (const auto* star = as<Star>(*item)) {
        lineage.columns.append_range(expand(*star, from));
        continue;
      }
      const auto* bare = as<ColumnRef>(*item);
      const std::string name = !item->alias.empty() ? item->alias
                               : bare ? bare->parts.back()
                                      : std::format("#{}", lineage.columns.size() + 1);
      const TracedColumn& column = lineage.columns.emplace_back(name, read_by(item, from));
      aliases.entries.push_back({"", column});
      if (node.groups_by_all && !has(*item, is_aggregate)) shape(lineage, column.sources, "group");
      if (has(*item, is_unnest)) shape(lineage, column.sources, "join");
    }
    for (const Ref<Expr>* clause : {&node.where, &node.having, &node.qualify})
      shape(lineage, read_by(*clause, from), "filter");
    for (const Ref<Expr>& term : node.group_by) add_term(term, from, lineage, "group");
    for (const Ref<Expr>& term : node.distinct_on) add_term(term, from, lineage, "distinct");
    if (node.is_distinct && node.distinct_on.empty())
      shape(lineage, all_sources(lineage.columns), "distinct");
    for (const SortKey& key : whole.order) add_term(key.value, from, lineage, "order");
    return lineage;
  }

  // In GROUP BY and ORDER BY, a number is a position in the select list.
  void add_term(const Ref<Expr>& term, const NameScope& scope, QueryLineage& lineage,
                const char* how) {
    const auto* literal = as<Literal>(*term);
    const auto* position = literal ? std::get_if<Int128>(&literal->value) : nullptr;
    if (position && *position >= 1 && *position <= std::ssize(lineage.columns)) {
      shape(lineage, lineage.columns[static_cast<size_t>(*position - 1)].sources, how);
    } else {
      shape(lineage, is<Star>(*term) ? all_sources(lineage.columns) : read_by(term, scope), how);
    }
  }

  static void unite(QueryLineage& lineage, QueryLineage next, bool by_name) {
    lineage.shaping.merge(next.shaping);
    for (size_t i = 0; i < next.columns.size(); ++i) {
      const auto same = [&](const TracedColumn& column) {
        return same_name(column.name, next.columns[i].name);
      };
      const size_t at =
          by_name ? std::ranges::find_if(lineage.columns, same) - lineage.columns.begin() : i;
      if (at >= lineage.columns.size()) lineage.columns.resize(at + 1, {next.columns[i].name, {}});
      lineage.columns[at].sources.merge(next.columns[i].sources);
    }
  }

  // A set operation, or a recursion, whose step reads its start.
  QueryLineage combined(const Query& whole, const NameScope* outer) {
    QueryLineage lineage;
    bool adds_up = false;
    if (const auto* recursion = as<Recursion>(whole)) {
      lineage = query(*recursion->start, outer);
      rename(lineage.columns, recursion->columns);
      ctes_[recursion->cte] = lineage;
      unite(lineage, query(*recursion->step, outer), false);
      adds_up = recursion->keeps_duplicates;
    } else {
      const SetOperation& node = *as<SetOperation>(whole);
      const bool by_name = node.kind == SetOperation::Kind::UnionByName;
      lineage = query(*node.inputs.front(), outer);
      for (const Ref<Query>& input : node.inputs | std::views::drop(1))
        unite(lineage, query(*input, outer), by_name);
      adds_up = node.keeps_duplicates && (by_name || node.kind == SetOperation::Kind::Union);
    }
    if (!adds_up) shape(lineage, all_sources(lineage.columns), "distinct");
    NameScope result;
    for (const TracedColumn& column : lineage.columns) result.entries.push_back({"", column});
    for (const SortKey& key : whole.order) add_term(key.value, result, lineage, "order");
    return lineage;
  }

  std::map<std::string, QueryLineage> tables_;
  std::map<CteId, QueryLineage> ctes_;
};

}  // namespace
}  // namespace reble::syntax

namespace reble {

QueryLineage trace_query(const SyntaxTree& tree, std::map<std::string, QueryLineage> inputs) {
  syntax::Tracer tracer(std::move(inputs));
  QueryLineage lineage = tracer.query(*tree.root, nullptr);
  lineage.matched = std::move(tracer.matched);
  return lineage;
}

}  // namespace reble
