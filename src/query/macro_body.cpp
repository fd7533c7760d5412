#include "query/macro_body.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <utility>

#include "query/expressions.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

// These parse as columns.
constexpr auto kValueKeywords = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
     "current_user", "current_role", "current_catalog", "current_schema", "session_user", "user"});
// Anywhere else an arrow is JSON's operator.
constexpr auto kLambdaFunctions = std::to_array<std::string_view>(
    {"list_transform", "array_transform", "list_apply", "array_apply", "apply", "list_filter",
     "array_filter", "filter", "list_reduce", "array_reduce", "reduce"});

bool is_value_keyword(const Strings& parts) {
  return parts.size() == 1 && std::ranges::contains(kValueKeywords, lower(parts[0]));
}

// The column of "t.c.upper()". The parser's own calls are in the schema "main".
Strings column_before(const Call& call) {
  Strings parts = call.function.parts();
  parts.pop_back();
  return !parts.empty() && same_name(parts.back(), "main") ? Strings() : parts;
}

struct NamesWithin : Walk {
  std::vector<Strings> columns;
  std::set<std::string> sources;
  bool has_scopes = false;

  void expression(const Expr& node) override {
    if (is<ColumnRef>(node) && !is_value_keyword(column_parts(node)))
      columns.push_back(column_parts(node));
    if (const auto* call = as<Call>(node); call && !column_before(*call).empty()) {
      columns.push_back({lower(column_before(*call).front())});
      has_scopes = true;
    }
    has_scopes |= is<Subquery>(node) || is<Lambda>(node);
    descend(node);
  }

  void source(const Source& node) override {
    sources.insert(name_of(node));
    descend(node);
  }
};

struct Qualify : Rewrite {
  explicit Qualify(const std::string& name) : table(name) {}

  void expression(Expr& node) override {
    auto* column = std::get_if<ColumnRef>(&node.node);
    if (column && column->parts.size() == 1 && !is_value_keyword(column->parts))
      column->parts.insert(column->parts.begin(), table);
    descend(node);
  }

  const std::string& table;
};

class Substitution : Rewrite {
 public:
  explicit Substitution(const MacroUse& use)
      : use_(use), row_name_(std::format("__arguments_{}", use.serial)) {
    use.macro.value ? body_.expression(*use.macro.value) : body_.query(*use.macro.query);
    for (const auto& [parameter, value] : std::views::zip(use.macro.parameters, use.arguments))
      arguments_.push_back(argument_for(parameter.name, *value));
  }

  Expr value() {
    Expr result = *use_.macro.value;
    expression(result);
    if (use_.window && aggregates_ != 1)
      use_.refuse({}, "a macro that is called with OVER must have exactly one aggregate",
                  "put OVER inside the macro");
    for (const Argument& argument : arguments_) {
      if (!argument.is_used && has(argument.value, is_star))
        use_.refuse({}, std::format("the macro does not use {}, which is COLUMNS", argument.name),
                    "name the columns");
    }
    return result;
  }

  Query rows() {
    Query result = *use_.macro.query;
    in_query_ = true;
    descend(result);
    return with_arguments(std::move(result), false);
  }

 private:
  struct Argument {
    std::string name;
    Expr value;
    // What stands for it within a query. None: a table there could capture one of its columns.
    std::optional<Expr> within_query;
    bool is_used = false;
  };

  Argument argument_for(const std::string& name, Expr value) {
    value.alias.clear();
    NamesWithin names;
    names.expression(value);
    const CallSite& site = use_.site;
    const auto is_callers = [&](const Strings& column) {
      return column.size() > 1 && std::ranges::contains(site.sources, column[0]);
    };
    const auto is_hidden = [&](const Strings& column) {
      return is_callers(column) && body_.sources.contains(column[0]);
    };
    const auto can_be_qualified = [&](const Strings& column) {
      return is_callers(column) ||
             (column.size() == 1 && !names.has_scopes && !site.sole_source.empty() &&
              !body_.sources.contains(site.sole_source) && column[0] != site.sole_source &&
              !std::ranges::contains(site.aliases, column[0]));
    };
    for (const Strings& column : names.columns) taken_.insert(column[0]);
    Argument argument{name, value};
    if (std::ranges::any_of(names.columns, is_hidden)) return argument;
    // A table macro is given its own tables' columns by their bare names, as in DuckDB.
    if (use_.macro.query) {
      argument.within_query = value;
    } else if (std::ranges::all_of(names.columns, can_be_qualified)) {
      Qualify(site.sole_source).expression(argument.within_query.emplace(value));
    }
    return argument;
  }

  // Works out the arguments that could be captured in a row of their own, beside the query.
  Query with_arguments(Query query, bool is_one_value) {
    if (set_aside_.empty()) return query;
    Select row{.from = Source()};
    for (const Argument* argument : std::exchange(set_aside_, {}))
      row.items.emplace_back(Expr{argument->value.node, argument->name, argument->value.place});
    const std::string result = std::format("__result_{}", use_.serial);
    const Join pair{.pairing = Join::Pairing::Cross,
                    .left = Source{DerivedTable{Query{.node = std::move(row)}}, row_name_},
                    .right = Source{DerivedTable{std::move(query)}, result,
                                    is_one_value ? Strings{"value"} : Strings()},
                    .is_comma = true};
    const Expr item = is_one_value ? Expr{ColumnRef{{result, "value"}}} : Expr{Star{result}};
    return {.node = Select{.items = {item}, .from = Source{pair}}};
  }

  Expr use_argument(Argument& argument) {
    argument.is_used = true;
    if (!in_query_) return argument.value;
    if (argument.within_query) return *argument.within_query;
    if (!std::ranges::contains(set_aside_, &argument)) set_aside_.push_back(&argument);
    return {ColumnRef{{row_name_, argument.name}}, "", argument.value.place};
  }

  // None if the path stays as it is.
  std::optional<Expr> resolve(Strings path, Place place) {
    const std::string head = lower(path[0]);
    for (const auto& [written, renamed] : lambda_parameters_ | std::views::reverse) {
      if (written != head) continue;
      if (renamed.empty()) return std::nullopt;
      path[0] = renamed;
      return Expr{ColumnRef{std::move(path)}, "", place};
    }
    const auto argument = std::ranges::find(arguments_, head, &Argument::name);
    if (argument == arguments_.end() && !in_query_ && !is_value_keyword(path))
      use_.refuse(place, std::format("{} is no parameter of the macro", path[0]),
                  "a macro sees only its parameters, so pass the column as one");
    if (argument == arguments_.end() ||
        (in_query_ && path.size() > 1 && body_.sources.contains(head)))
      return std::nullopt;
    Expr value = use_argument(*argument);
    for (const std::string& field : path | std::views::drop(1)) {
      const Expr key{Literal{DataType{.name = {.name = "VARCHAR"}}, field}};
      value = {Operation{Operation::Kind::Field, {std::move(value), key}}, "", place};
    }
    return value;
  }

  void expression(Expr& node) override {
    if (const auto* column = as<ColumnRef>(node)) {
      if (auto value = resolve(column->parts, node.place)) {
        node.node = std::move(value->node);
        node.place = value->place;
      }
    } else if (auto* subquery = std::get_if<Subquery>(&node.node); subquery && !in_query_) {
      in_subquery(*subquery);
    } else if (is<Call>(node)) {
      in_call(node);
    } else if (auto* star = std::get_if<Star>(&node.node); star && star->pattern) {
      star->pattern = as_function(*star->pattern);
    } else if (is<Lambda>(node) && !as<Lambda>(node)->is_arrow) {
      node = as_function(node);
    } else {
      descend(node);
    }
  }

  void in_subquery(Subquery& node) {
    if (node.value) node.value = rewritten(*node.value);
    Query inner = *node.query;
    in_query_ = true;
    descend(inner);
    in_query_ = false;
    node.query = with_arguments(std::move(inner), node.kind != Subquery::Kind::Any);
  }

  void in_call(Expr& node) {
    Call& call = std::get<Call>(node.node);
    const Strings column = column_before(call);
    const size_t position = column.empty() ? 1 : 0;
    Ref<Expr> function;
    if (std::ranges::contains(kLambdaFunctions, lower(call.function.name)) &&
        position < call.arguments.size())
      function = std::exchange(call.arguments[position], {});
    descend(node);
    if (function) call.arguments[position] = as_function(*function);
    if (auto first = column.empty() ? std::nullopt : resolve(column, node.place)) {
      call.arguments.insert(call.arguments.begin(), std::move(*first));
      call.function = {.name = call.function.name};
    }
    if (!use_.window || in_query_ || !is_aggregate(node)) return;
    ++aggregates_;
    Window over = *use_.window;
    over.call = call;
    node.node = std::move(over);
  }

  // A lambda's parameters hide the macro's, and give way to the names in its arguments.
  Expr as_function(Expr node) {
    auto* lambda = std::get_if<Lambda>(&node.node);
    if (!lambda) return rewritten(std::move(node));
    const size_t outer = lambda_parameters_.size();
    NamesWithin names;
    names.expression(*lambda->parameters);
    for (const Strings& name : names.columns) {
      lambda_parameters_.emplace_back(
          name[0], taken_.contains(name[0]) ? std::format("__{}_{}", name[0], use_.serial) : "");
    }
    descend(node);
    lambda_parameters_.resize(outer);
    return node;
  }

  Expr rewritten(Expr node) {
    expression(node);
    return node;
  }

  const MacroUse& use_;
  std::string row_name_;
  NamesWithin body_;
  std::vector<Argument> arguments_;
  std::set<std::string> taken_;
  std::vector<const Argument*> set_aside_;
  std::vector<std::pair<std::string, std::string>> lambda_parameters_;  // With any new name.
  bool in_query_ = false;
  int aggregates_ = 0;
};

}  // namespace

std::optional<Exprs> match_arguments(const Overload& macro, const Exprs& given) {
  Exprs matched(macro.parameters.size());
  bool has_named = false;
  for (const auto& [position, argument] : std::views::enumerate(given)) {
    if (has_named && argument->alias.empty()) return std::nullopt;
    has_named = !argument->alias.empty();
    const auto at = has_named ? std::ranges::find(macro.parameters, lower(argument->alias),
                                                  &Overload::Parameter::name) -
                                    macro.parameters.begin()
                              : position;
    if (at >= std::ssize(matched) || matched[at]) return std::nullopt;
    matched[at] = argument;
  }
  for (const auto& [parameter, argument] : std::views::zip(macro.parameters, matched)) {
    if (!argument && !parameter.fallback) return std::nullopt;
  }
  return matched;
}

Expr value_of_call(const MacroUse& use) { return Substitution(use).value(); }

Query query_of_call(const MacroUse& use) { return Substitution(use).rows(); }

}  // namespace reble::syntax
