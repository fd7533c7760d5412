#include "increments/parts.h"

#include <format>

#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "increments/block.h"
#include "increments/obstacles.h"
#include "increments/steadiness.h"
#include "query/expressions.h"
#include "query/print.h"
#include "query/trees.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

// A CTE that is read twice is written out twice.
constexpr size_t kLargestSize = 2000;
constexpr std::string_view kPartPrefix = "__reble_part";

struct UseSearch : Walk {
  std::set<Use> found;

  void expression(const Expr& node) override {
    if (const auto use = use_of(node)) found.insert(*use);
    descend(node);
  }
  void source(const Source& node) override {
    if (const auto use = use_of(node)) found.insert(*use);
    descend(node);
  }
};

// A table of the session may have the name of a CTE that is defined further out.
bool reads_outer_cte(const Query& query) {
  struct Search : Walk {
    std::set<CteId> defined;
    bool is_found = false;

    void query(const Query& node) override {
      defined.insert_range(node.ctes | std::views::transform(&Cte::id));
      descend(node);
    }
    void source(const Source& node) override {
      is_found |= is<CteRef>(node) && !defined.contains(as<CteRef>(node)->cte);
      descend(node);
    }
  };
  Search search;
  search.query(query);
  return search.is_found;
}

Strings names_in(const TypedNames& columns) {
  return {std::from_range, columns | std::views::transform(&TypedName::name)};
}

[[noreturn]] void refuse_as_unknown() {
  throw Obstacle({.words = "its SQL was not understood",
                  .advice = "give each table an alias, and each column that is read a name"});
}

}  // namespace

// Replaces each query that binds by itself with a reading of a new part.
class Parts::Splitter : public Rewrite {
 public:
  Splitter(Parts& parts, std::map<std::string, size_t> tables)
      : parts_(parts), tables_(std::move(tables)) {}

  void source(Source& node) override {
    std::optional<size_t> part;
    Strings names = node.column_aliases;
    if (const auto* scan = as<Scan>(node)) {
      const std::string spelling = spelling_of(*scan);
      part = spelling.starts_with(kPartPrefix)
                 ? parse_number<size_t>(spelling.substr(kPartPrefix.size()))
                 : tables_.at(spelling);
    } else if (const auto* cte = as<CteRef>(node); cte != nullptr && ctes_.contains(cte->cte)) {
      const auto& [defined, own_names] = ctes_.at(cte->cte);
      part = defined;
      names.append_range(own_names | std::views::drop(names.size()));
    } else {
      descend(node);
      if (const auto* derived = as<DerivedTable>(node)) part = parts_.add(*derived->query);
    }
    if (!part) return;
    const Place place = node.place;
    const NamedSource* table = named(node);
    node = parts_.read(*part, node.alias.empty() && table ? table->name.name : node.alias, names);
    node.place = place;
  }

  void expression(Expr& node) override {
    if (is_date(node)) {
      node.node = Parameter{std::to_string(parts_.uses_.size())};
      parts_.uses_.emplace_back();
      return;
    }
    descend(node);
    if (auto* subquery = std::get_if<Subquery>(&node.node)) set_apart(subquery->query);
    if (auto* column = std::get_if<ColumnRef>(&node.node)) drop_namespace(column->parts);
  }

  void query(Query& node) override {
    std::vector<Cte> staying;
    for (Cte& cte : std::exchange(node.ctes, {})) {
      Query body = *cte.query;
      query(body);
      cte.query = body;
      if (is<Recursion>(body)) {
        body = as_query(all_from(Source{CteRef{{.name = {.name = cte.name}}, cte.id}}));
        body.ctes = {cte};
      }
      if (const auto part = parts_.add(body)) {
        ctes_[cte.id] = {*part, cte.columns};
      } else {
        staying.push_back(cte);
      }
    }
    descend(node);
    node.ctes = std::move(staying);
    if (auto* operation = std::get_if<SetOperation>(&node.node)) {
      for (Ref<Query>& input : operation->inputs) set_apart(input);
    }
  }

 private:
  void set_apart(Ref<Query>& query) {
    if (const auto part = parts_.add(*query)) query = as_query(all_from(parts_.read(*part, "")));
  }

  // In "raw.orders.id", since the table is now known by its alias alone.
  void drop_namespace(Strings& name) const {
    for (size_t length = name.size() - 1; length > 1; --length) {
      if (!tables_.contains(lower(join(name | std::views::take(length), ".")))) continue;
      name.erase(name.begin(), name.begin() + std::ptrdiff_t(length - 1));
      return;
    }
  }

  Parts& parts_;
  std::map<std::string, size_t> tables_;
  std::map<CteId, std::pair<size_t, Strings>> ctes_;
};

Parts::Parts(DuckDbSession& given_session, const UserQuery& query,
             std::span<const InputRows> inputs)
    : session(given_session) {
  std::map<std::string, size_t> tables;
  std::set<std::string> input_columns;
  for (const InputRows& input : inputs) {
    tables[lower(join(input.spelling, "."))] = parts_.size();
    const auto columns = columns_of(session, input.fields());
    if (!columns) refuse_as_unknown();
    for (const TypedName& column : *columns) input_columns.insert(lower(column.name));
    parts_.push_back({.input = parts_.size(), .columns = *columns});
  }
  Query whole = without_idle_limits(
      with_list_orders(*parse_query(session.engine(), query.sql, query.origin).root));
  refuse_obstacles(whole, input_columns);
  if (!whole.limit) order_ = whole.order;
  Splitter(*this, tables).query(whole);
  const auto root = add(whole);
  if (!root) refuse_as_unknown();
  root_ = *root;
  // Variants that compare equal, such as 1 and 1.0, would be taken for one another.
  for (const auto& part : parts_) {
    for (const TypedName& column : part.columns) {
      if (!column.type.contains("VARIANT")) continue;
      throw Obstacle({.words = std::format("its column {} is a variant", column.name),
                      .advice = "take typed values out of the variant in a model before this one"});
    }
  }
}

std::optional<std::vector<SortKey>> Parts::order_by_columns() const {
  const Strings names = names_in(parts_.at(root_).columns);
  std::vector<SortKey> order = order_;
  for (SortKey& key : order) {
    if (*key.value == Expr{Star{.is_columns = true}}) continue;
    const auto named_so = std::ranges::find_if(names, [&](const std::string& name) {
      return column_parts(*key.value) == Strings{lower(name)};
    });
    const size_t position = ordinal_of(*key.value).value_or(named_so - names.begin());
    if (position >= names.size()) return std::nullopt;
    key.value = numbered_column(position);
  }
  return order;
}

std::vector<size_t> Parts::branches_of(const Query& query) const {
  std::vector<size_t> branches;
  for (const Ref<Query>& input : as<SetOperation>(query)->inputs)
    branches.push_back(part_of(use_of(*sole_source(*input)).value()).value());
  return branches;
}

std::string Parts::with_blank_parts(Query query) {
  struct Blanking : Rewrite {
    explicit Blanking(const Parts& given) : parts(given) {}

    void source(Source& node) override {
      descend(node);
      const auto use = use_of(node);
      if (!use) return;
      Select blank{.from = Source{OneRow()}};
      for (const TypedName& column : parts[parts.part_of(*use).value()].columns)
        blank.items.emplace_back(null_of(column.type));
      node.node = DerivedTable{as_query(std::move(blank))};
    }
    void expression(Expr& node) override {
      descend(node);
      // A NULL would be folded, and take the type from what is computed of it.
      if (use_of(node)) node.node = cast_as(text_literal("2000-01-01"), "DATE").node;
    }

    const Parts& parts;
  };
  Blanking(*this).query(query);
  return to_sql(query);
}

std::optional<TypedNames> Parts::probe(const Query& query) {
  return columns_of(session, with_blank_parts(query));
}

std::optional<Strings> Parts::names_given_by(const Query& query) {
  try {
    return Strings(std::from_range,
                   session.describe(with_blank_parts(query)) | std::views::transform(&Field::name));
  } catch (const duck::SqlError&) {
    return std::nullopt;
  }
}

Source Parts::read(size_t part, std::string alias, Strings names) {
  const Use use = uses_.size();
  uses_.emplace_back(part);
  const Strings own = names_in(parts_.at(part).columns);
  names.append_range(own | std::views::drop(names.size()));
  names.resize(own.size());
  return {Scan{{}, ScanId{use}},
          alias.empty() ? std::format("__reble_use{}", use) : std::move(alias), std::move(names)};
}

std::optional<size_t> Parts::add(Query query) {
  const auto* select = as<Select>(query);
  if (!query.limit && (select == nullptr || select->distinct_on.empty())) query.order.clear();
  if (const Source* source = sole_source(query)) {
    const size_t same = part_of(use_of(*source).value()).value();
    if (source->column_aliases == names_in(parts_.at(same).columns)) return same;
  }
  const auto columns = is<Recursion>(query) || reads_outer_cte(query) ? std::nullopt : probe(query);
  if (!columns) return std::nullopt;
  const auto* operation = as<SetOperation>(query);
  if (query.ctes.empty() && select != nullptr) return add_part(std::move(query), *columns);
  if (query.ctes.empty() && operation != nullptr &&
      std::ranges::all_of(operation->inputs, [](const auto& one) { return sole_source(*one); }))
    return add_set_operation(query, *columns);
  return add_part(as_query(all_from(derived_table(std::move(query)))), *columns);
}

size_t Parts::add_part(Query body, TypedNames columns) {
  Part part{.body = std::move(body), .columns = std::move(columns)};
  for (const Use use : uses_in(part.body)) {
    if (const auto other = part_of(use)) {
      part.reads.insert(*other);
      part.size += parts_.at(*other).size;
    } else {
      part.reads_date = true;
    }
  }
  if (part.size > kLargestSize)
    throw Obstacle({.words = "its CTEs are read too often to be written out",
                    .advice = "make a model of the one that is read most"});
  parts_.push_back(std::move(part));
  return parts_.size() - 1;
}

size_t Parts::add_template(const std::string& sql) {
  struct Unplacing : Rewrite {
    void expression(Expr& node) override {
      node.place = {};
      descend(node);
    }
  };
  Query query = *parse_query(session.engine(), sql, "an increment").root;
  Unplacing().query(query);
  Splitter(*this, {}).query(query);
  const auto part = add(query);
  if (!part) refuse_as_unknown();
  return *part;
}

size_t Parts::add_union(std::vector<size_t> branches, bool is_by_name, const TypedNames& columns) {
  std::vector<Ref<Query>> inputs;
  for (size_t& branch : branches) {
    if (is_by_name) {
      Strings items;
      for (const TypedName& column : columns) {
        const bool has_it = std::ranges::any_of(parts_.at(branch).columns, [&](const auto& own) {
          return same_name(own.name, column.name);
        });
        items.push_back(has_it ? sql::name(column.name) : "NULL");
      }
      branch = add_template(std::format("SELECT {} FROM {}{}", join(items), kPartPrefix, branch));
    }
    inputs.emplace_back(as_query(all_from(read(branch, ""))));
  }
  return add_part(union_of(inputs), columns);
}

// Every other set operation is a grouping of a UNION ALL.
size_t Parts::add_set_operation(const Query& query, const TypedNames& columns) {
  using enum SetOperation::Kind;
  const SetOperation& operation = *as<SetOperation>(query);
  const std::vector<size_t> branches = branches_of(query);
  size_t part = 0;
  if (operation.kind == Union || operation.kind == UnionByName) {
    part = add_union(branches, operation.kind == UnionByName, columns);
    if (!operation.keeps_duplicates)
      part = add_template(std::format("SELECT DISTINCT * FROM {}{}", kPartPrefix, part));
  } else {
    const std::string all = sql::numbered("c", columns.size());
    const std::string groups = std::format(
        "FROM (SELECT *, true FROM {0}{1} UNION ALL SELECT *, false FROM {0}{2}) AS t({3}, "
        "is_first) GROUP BY {3}",
        kPartPrefix, branches.at(0), branches.at(1), all);
    const char* first = "count(*) FILTER (is_first)";
    const char* second = "count(*) FILTER (NOT is_first)";
    const std::string copies =
        operation.kind == Intersect  ? std::format("least({}, {})", first, second)
        : operation.keeps_duplicates ? std::format("{} - {}", first, second)
                                     : std::format("CAST({} = 0 AS BIGINT)", second);
    part = add_template(operation.keeps_duplicates
                            ? std::format("SELECT {0} FROM (SELECT {0}, unnest(range({1})) {2})",
                                          all, copies, groups)
                            : std::format("SELECT {} {} HAVING {} > 0", all, groups, copies));
    parts_.at(part).columns = columns;
    const size_t grouping = operation.keeps_duplicates ? *parts_.at(part).reads.begin() : part;
    parts_.at(grouping).construct = operation.kind == Except ? "EXCEPT" : "INTERSECT";
  }
  if (!query.limit) return part;
  Query limited = query;
  limited.node = all_from(read(part, ""));
  if (!probe(limited)) refuse_as_unknown();
  return add_part(std::move(limited), columns);
}

std::optional<Use> use_of(const Source& node) {
  const auto* scan = as<Scan>(node);
  return scan != nullptr && scan->name.name.empty() ? std::optional(static_cast<Use>(scan->id))
                                                    : std::nullopt;
}

std::optional<Use> use_of(const Expr& node) {
  const auto* parameter = as<Parameter>(node);
  return parameter != nullptr ? parse_number<Use>(parameter->name) : std::nullopt;
}

const Source* sole_source(const Query& query) {
  const auto* select = as<Select>(query);
  return select != nullptr && use_of(*select->from) && query == as_query(all_from(select->from))
             ? select->from.get()
             : nullptr;
}

std::set<Use> uses_in(const Expr& node) {
  UseSearch search;
  search.expression(node);
  return search.found;
}

std::set<Use> uses_in(const Source& node) {
  UseSearch search;
  search.source(node);
  return search.found;
}

std::set<Use> uses_in(const Query& node) {
  UseSearch search;
  search.query(node);
  return search.found;
}

}  // namespace reble::syntax
