#include "query/fixed_clock.h"

#include "query/expressions.h"
#include "query/query_facts.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

Ref<DataType> type_called(const char* name) { return DataType{.name = {.name = name}}; }

Expr cast_to(Ref<Expr> value, const char* type) {
  return {Cast{.value = std::move(value), .type = type_called(type)}};
}

bool is_clock_keyword(const Expr& node) {
  const Strings parts = column_parts(node);
  return parts.size() == 1 && std::ranges::contains(kClockKeywords, parts[0]);
}

// The names that the query itself gives to columns.
struct GivenNames : Walk {
  std::set<std::string> names;

  void add(const Strings& columns) {
    for (const std::string& name : columns) names.insert(lower(name));
  }
  void expression(const Expr& node) override {
    const auto is_own_name = [&](const Expr& part) {
      return is_clock_keyword(part) && same_name(column_parts(part)[0], node.alias);
    };
    if (!node.alias.empty() && !has(node, is_own_name)) add({node.alias});
    descend(node);
  }
  void source(const Source& node) override {
    add(node.column_aliases);
    descend(node);
  }
  void query(const Query& node) override {
    for (const Cte& cte : node.ctes) add(cte.columns);
    descend(node);
  }
};

class ClockFixer : public Rewrite {
 public:
  ClockFixer(const std::string& instant, std::set<std::string> columns)
      : now_(cast_to(Expr{Literal{type_called("VARCHAR"), instant}}, "TIMESTAMP WITH TIME ZONE")),
        columns_(std::move(columns)) {}

  void expression(Expr& node) override {
    descend(node);
    if (is_clock_keyword(node) && !columns_.contains(column_parts(node)[0])) {
      node.node = reading(column_parts(node)[0]).node;
    } else if (const auto* call = as<Call>(node)) {
      if (auto fixed = fixed_call(*call)) node.node = std::move(fixed->node);
    }
  }

 private:
  [[nodiscard]] Expr reading(const std::string& function) const {
    const std::string name = replace_all(function, "_", "");
    if (clock_use_of(name) == ClockUse::Day) return cast_to(now_, "DATE");
    if (name.ends_with("localtimestamp") || name == "currentdatetime")
      return cast_to(now_, "TIMESTAMP");
    if (name.ends_with("localtime")) return cast_to(cast_to(now_, "TIMESTAMP"), "TIME");
    return name.ends_with("currenttime") ? cast_to(now_, "TIME WITH TIME ZONE") : now_;
  }

  [[nodiscard]] std::optional<Expr> fixed_call(const Call& call) const {
    const std::string name = lower(call.function.name);
    Exprs arguments = call.arguments;
    // In "t.born.age()" the column parses as the function's schema.
    Strings receiver = call.function.parts();
    receiver.pop_back();
    if (!receiver.empty() &&
        !std::ranges::contains(Strings{"main", "system", "pg_catalog"}, lower(receiver.back())))
      arguments.insert(arguments.begin(), Expr{ColumnRef{receiver}});
    if (name == "age" && arguments.size() == 1) {
      return Expr{Call{.function = {.name = name},
                       .arguments = {cast_to(reading("today"), "TIMESTAMP"), arguments[0]}}};
    }
    if (name == "ago" && arguments.size() == 1) {
      return Expr{Call{.function = {.name = "-"},
                       .arguments = {now_, cast_to(arguments[0], "INTERVAL")},
                       .is_operator = true}};
    }
    if (clock_use_of(name) == ClockUse::None || !arguments.empty()) return std::nullopt;
    return reading(name);
  }

  Expr now_;
  std::set<std::string> columns_;
};

}  // namespace

Query with_fixed_clock(Query query, const std::string& instant, std::set<std::string> columns) {
  GivenNames given;
  given.query(query);
  columns.merge(given.names);
  ClockFixer(instant, std::move(columns)).query(query);
  return query;
}

}  // namespace reble::syntax
