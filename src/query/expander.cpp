#include "query/expander.h"

#include <format>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "query/expressions.h"
#include "query/macro_body.h"
#include "query/parse.h"
#include "query/print.h"
#include "query/query_table.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

// A step is about one node. Macros that double their arguments reach this within a second.
constexpr size_t kMostSteps = 250'000;
constexpr size_t kBytesInStep = 32;
constexpr size_t kStepsOfName = 100;
constexpr int kDeepestExpansion = 900;

using DefinitionKind = Definition::Kind;

void add_source_names(const Source& source, Strings& names) {
  if (const auto* join = as<Join>(source); join && source.alias.empty()) {
    add_source_names(*join->left, names);
    add_source_names(*join->right, names);
  } else {
    names.push_back(name_of(source));
  }
}

// "x IN getvariable('ids')" parses as a call of contains. As IN (1, 2) it prunes files, and runs on
// any engine. The two differ for a list with a NULL.
void spell_as_in(Expr& node) {
  const Exprs& arguments = as<Call>(node)->arguments;
  if (!calls(*arguments[0], {"list_value"})) return;
  Exprs operands = as<Call>(*arguments[0])->arguments;
  const auto is_value = [](const Ref<Expr>& item) {
    return is<Literal>(*item) && !as<Literal>(*item)->type->is("NULL");
  };
  if (operands.empty() || !std::ranges::all_of(operands, is_value)) return;
  operands.insert(operands.begin(), arguments[1]);
  node.node = Operation{Operation::Kind::In, std::move(operands)};
}

// Calls are expanded from the outside in, as DuckDB does it, which decides what columns are called.
class Expander : Rewrite {
 public:
  Expander(Engine& engine, const Definitions& definitions, const QueryText& text,
           const ViewBodies* views)
      : engine_(engine),
        definitions_(definitions),
        text_(text),
        views_(views),
        result_{.sources = {text.text, text.origin}} {}

  ExpandedTree expand(const Query& root) && {
    result_.root = result_.sources.adopt_root(root);
    query(result_.root);
    return std::move(result_);
  }

  void try_out(const DefinitionPtr& macro) {
    is_trial_ = true;
    const auto& overloads = parse_definition(engine_, *macro).overloads;
    for (size_t at = 0; at < overloads.size(); ++at) {
      const Nested nested(nesting_);
      const Overload own = result_.sources.adopt(engine_, *macro, at, {});
      Exprs arguments;
      for (const auto& [name, fallback] : own.parameters)
        arguments.push_back(fallback ? fallback
                                     : Expr{Literal{DataType{.name = {.name = "NULL"}}}});
      last_call_ = own.value ? own.value->place : first_place_in(*own.query);
      const MacroUse use = use_of(own, arguments, last_call_);
      Query body = own.query ? query_of_call(use) : selecting(value_of_call(use));
      query(body);
    }
  }

 private:
  static Query selecting(Ref<Expr> value) {
    return {.node = Select{.items = {std::move(value)}, .from = Source()}};
  }

  struct Nested {
    explicit Nested(int& depth) : count(++depth) {}
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --count; }
    int& count;
  };

  struct Scope {
    CallSite site;
    std::vector<std::pair<std::string, CteId>> ctes;
    bool may_be_correlated = false;
  };

  // Arguments share nodes, so their size as a tree can be beyond any bound.
  struct Measure : Walk {
    explicit Measure(Expander& owner) : expander(owner) {}
    void expression(const Expr& node) override {
      const Nested deeper(expander.depth_);
      expander.spend(1);
      descend(node);
    }
    Expander& expander;
  };

  static Place first_place_in(const Query& node) {
    if (const auto* operation = as<SetOperation>(node))
      return first_place_in(*operation->inputs[0]);
    return as<Select>(node)->items[0]->place;
  }

  [[noreturn]] void refuse(Place place, std::string_view message, std::string hint) const {
    throw Error(Exit::BadModel, result_.sources.locate(place, message), std::move(hint));
  }

  void spend(size_t steps) {
    if (nesting_ == 0) return;
    steps_ += steps;
    if (steps_ <= kMostSteps && depth_ <= kDeepestExpansion) return;
    refuse(result_.sources.outermost(last_call_),
           steps_ > kMostSteps
               ? "this grows too large when its macros and models are written out"
               : "this is nested too deeply when its macros and models are written out",
           "work out a part of it in a model that is stored");
  }

  Overload take(const DefinitionPtr& definition, size_t overload, Place from) {
    result_.uses[definition->key()] = definition;
    last_call_ = from;
    spend(1 + (definition->text.size() + definition->line) / kBytesInStep);
    return result_.sources.adopt(engine_, *definition, overload, from);
  }

  void note_change(Place place) {
    if (nesting_ == 0 && !result_.first_own_change) result_.first_own_change = place;
  }

  // Macros

  // In "c.f()" the column parses as the function's schema.
  DefinitionPtr macro_of(Call& call, DefinitionKind kind, Place place) const {
    if (call.is_operator || call.is_interval || same_name(call.function.catalog, "system"))
      return nullptr;
    DefinitionPtr macro = definitions_.find(kind, call.function.name);
    Strings column = call.function.parts();
    column.pop_back();
    if (macro && !column.empty() && !same_name(column.back(), "main"))
      call.arguments.insert(call.arguments.begin(), Expr{ColumnRef{column}, "", place});
    return macro;
  }

  MacroUse use_of(const Overload& macro, Exprs arguments, Place call) {
    for (const auto& [parameter, argument] : std::views::zip(macro.parameters, arguments)) {
      if (!argument) argument = parameter.fallback;
      Measure(*this).expression(*argument);
    }
    return {.macro = macro,
            .arguments = std::move(arguments),
            .site = scope_.site,
            .serial = ++calls_,
            .refuse = [this, call](Place place, const std::string& what, const std::string& hint) {
              refuse(place.offset ? place : call, what, hint);
            }};
  }

  std::pair<Overload, Exprs> choose(const DefinitionPtr& macro, const Call& call, Place place) {
    if (call.is_distinct || call.filter || !call.order.empty() || call.exports_state)
      refuse(place,
             std::format("{} is a macro, so it takes no DISTINCT, FILTER or ORDER BY", macro->name),
             "put that inside the macro");
    std::vector<std::pair<size_t, Exprs>> fitting;
    Strings signatures;
    for (const auto& [at, one] :
         std::views::enumerate(parse_definition(engine_, *macro).overloads)) {
      if (auto matched = match_arguments(one, call.arguments)) fitting.emplace_back(at, *matched);
      Strings names;
      for (const auto& [name, fallback] : one.parameters)
        names.push_back(fallback ? name + " := …" : name);
      signatures.push_back(std::format("{}({})", macro->name, join(names)));
    }
    if (fitting.size() != 1)
      refuse(place,
             std::format("these arguments fit {} form of the macro {}",
                         fitting.empty() ? "no" : "more than one", macro->name),
             std::format("{}:{} defines {}", macro->file, macro->line, join(signatures, " and ")));
    return {take(macro, fitting[0].first, place), fitting[0].second};
  }

  // Returns whether it was a macro's.
  bool expand_call(Expr& node) {
    const auto* window = as<Window>(node);
    Call call = *call_of(node);
    const DefinitionPtr macro = macro_of(call, DefinitionKind::Macro, node.place);
    if (!macro) return false;
    note_change(node.place);
    const Nested nested(nesting_);
    const auto [overload, arguments] = choose(macro, call, node.place);
    MacroUse use = use_of(overload, arguments, node.place);
    use.window = window;
    Expr value = value_of_call(use);
    node.node = std::move(value.node);
    node.place = value.place;
    expression(node);
    return true;
  }

  void expand_table_function(Source& node) {
    auto& function = std::get<TableFunction>(node.node);
    const Place place = function.call->place;
    Call call = *as<Call>(*function.call);
    if (const DefinitionPtr macro = macro_of(call, DefinitionKind::TableMacro, place)) {
      if (function.has_ordinality)
        refuse(place, "a table macro cannot go WITH ORDINALITY", "use row_number()");
      note_change(place);
      const Nested nested(nesting_);
      const auto [overload, arguments] = choose(macro, call, place);
      node.node = DerivedTable{query_of_call(use_of(overload, arguments, place))};
      descend(node);
      return;
    }
    const Exprs written = call.arguments;
    for (Ref<Expr>& argument : call.arguments) argument = rewritten(*argument);
    function.call = Expr{call, "", place};
    if (!calls(*function.call, {"query_table"}) || written.empty() || is_trial_) return;
    if (auto tables = tables_named_by(call, [this](Place at) { return ctes_at(at); })) {
      node.node = std::move(tables->node);
      source(node);
    } else if (nesting_ > 0 || written != call.arguments) {
      refuse(place, "the table that query_table reads here cannot be known before the query runs",
             "give it a string, or a list of strings");
    }
  }

  // A name means a CTE only in the text where it was written.
  [[nodiscard]] TableScope ctes_at(Place place) const {
    TableScope names;
    for (const auto& [cte, id] : scope_.ctes) {
      if (result_.sources.are_from_one_text(place, id)) names.enter(cte, id);
    }
    return names;
  }

  // Variables and inline models

  void expand_variable(Expr& node) {
    const Exprs& arguments = as<Call>(node)->arguments;
    const std::string* name = arguments.size() == 1 ? text_of(*arguments[0]) : nullptr;
    if (!name)
      refuse(node.place, "getvariable takes a variable's name as a plain string",
             "write it as in: getvariable('vat')");
    if (text_.keeps_interval && (same_name(*name, "start") || same_name(*name, "end"))) return;
    const DefinitionPtr value = definitions_.find(DefinitionKind::Variable, *name);
    result_.lacks_values |= !value;
    if (!value && definitions_.may_lack_values) return;
    if (!value)
      refuse(node.place, std::format("the variable {} has no value", *name), hint_for(*name));
    note_change(node.place);
    const Nested nested(nesting_);
    node.node = take(value, 0, node.place).value->node;
  }

  [[nodiscard]] std::string hint_for(const std::string& name) const {
    for (const DefinitionPtr& known : definitions_.all(DefinitionKind::Variable)) {
      if (is_near_miss(lower(name), lower(known->name)))
        return std::format("did you mean {}?", known->name);
    }
    return std::format("set it under variables: in reble.yml, or pass --var {}=VALUE", name);
  }

  [[nodiscard]] DefinitionPtr inline_model(const Strings& parts) const {
    if (views_ == nullptr) return definitions_.find_inline(parts);
    const auto found = views_->find(lower(join(parts, ".")));
    return found == views_->end() ? nullptr : found->second;
  }

  // As a CTE at the top it is there once for all its readers, and sees none of their names.
  void expand_model(Source& node, const DefinitionPtr& model) {
    const NamedSource table = *named(node);
    if (table.at)
      refuse(node.place,
             std::format("{} is {}, so it has no versions", model->name,
                         views_ ? "a view" : "an inline model"),
             "remove AT");
    if (table.name.schema.empty() && !model->namesakes.empty())
      refuse(node.place, std::format("{} could mean the model {}", model->name, model->namesakes),
             "write it with its namespace; in SQL, the namespace default needs double quotes");
    if (!table.name.schema.empty()) note_change(node.place);
    if (!included_.contains(model.get())) {
      const Nested nested(nesting_);
      Query body = *take(model, 0, node.place).query;
      Scope readers = std::exchange(scope_, {});
      query(body);
      scope_ = std::move(readers);
      included_[model.get()] = result_.sources.new_cte();
      result_.models.push_back(
          {.id = included_[model.get()], .name = model->name, .query = std::move(body)});
    }
    node.node = CteRef{{.name = {.name = table.name.name}}, included_.at(model.get())};
  }

  // "marts.orders.id" has no namespace to go by once orders is a CTE.
  void drop_namespace(ColumnRef& column, Place place) const {
    Strings& parts = column.parts;
    if (parts.size() <= 2 || std::ranges::contains(scope_.site.sources, lower(parts[0])) ||
        !inline_model({parts[0], parts[1]}))
      return;
    if (std::ranges::count(scope_.site.sources, lower(parts[1])) > 1)
      refuse(place, std::format("{0}.{1} is read beside another {1}", parts[0], parts[1]),
             "give each of them an alias");
    parts.erase(parts.begin());
  }

  // The walk

  Expr rewritten(Expr node) {
    expression(node);
    return node;
  }

  void expression(Expr& node) override {
    const Nested deeper(depth_);
    const std::string* text = text_of(node);
    spend(1 + (text ? text->size() / kBytesInStep : 0));
    if (call_of(node) && expand_call(node)) return;
    if (auto* column = std::get_if<ColumnRef>(&node.node)) drop_namespace(*column, node.place);
    const bool was_correlated = scope_.may_be_correlated;
    const std::string sole_source = scope_.site.sole_source;
    scope_.may_be_correlated |= is<Subquery>(node);
    if (is<Lambda>(node)) scope_.site.sole_source.clear();
    const bool looks_in_variable = calls(node, {"contains"}) &&
                                   as<Call>(node)->arguments.size() == 2 &&
                                   calls(*as<Call>(node)->arguments[0], {"getvariable"});
    descend(node);
    if (looks_in_variable) spell_as_in(node);
    scope_.may_be_correlated = was_correlated;
    scope_.site.sole_source = sole_source;
    if (calls(node, {"getvariable"}) && !is_trial_) expand_variable(node);
  }

  void source(Source& node) override {
    const Nested deeper(depth_);
    spend(1);
    const std::string sole_source = std::exchange(scope_.site.sole_source, {});
    const bool was_correlated = scope_.may_be_correlated;
    scope_.may_be_correlated |= is<Join>(node);
    const auto* function = as<TableFunction>(node);
    const auto* scan = as<Scan>(node);
    if (function && is<Call>(*function->call)) {
      expand_table_function(node);
    } else if (const DefinitionPtr model =
                   scan && !is_trial_ ? inline_model(scan->name.parts()) : nullptr) {
      expand_model(node, model);
    } else {
      const auto* pivot = as<Pivot>(node);
      const Exprs aggregates = pivot ? pivot->aggregates : Exprs();
      descend(node);
      if (aggregates.size() > 1) keep_names(aggregates, std::get<Pivot>(node.node).aggregates);
    }
    scope_.may_be_correlated = was_correlated;
    scope_.site.sole_source = sole_source;
  }

  void query(Query& node) override {
    const Nested deeper(depth_);
    const Scope outer = scope_;
    std::vector<Cte> ctes = std::exchange(node.ctes, {});
    for (Cte& cte : ctes) {
      Query body = *cte.query;
      query(body);
      cte.query = std::move(body);
      scope_.ctes.emplace_back(cte.name, cte.id);
    }
    enter(node);
    const Query written = node;
    descend(node);
    for (const auto& [before, key] : std::views::zip(written.order, node.order))
      keep_as_value(*before.value, key.value, true);
    if (auto* select = std::get_if<Select>(&node.node)) {
      const Select& before = *as<Select>(written);
      keep_names(before.items, select->items);
      for (const auto& [old, term] : std::views::zip(before.group_by, select->group_by))
        keep_as_value(*old, term, false);
      for (const auto& [old, term] : std::views::zip(before.distinct_on, select->distinct_on))
        keep_as_value(*old, term, true);
    }
    node.ctes = std::move(ctes);
    scope_ = outer;
  }

  void enter(const Query& node) {
    CallSite& site = scope_.site;
    site.sole_source.clear();
    site.aliases.clear();
    if (const auto* recursion = as<Recursion>(node))
      scope_.ctes.emplace_back(recursion->name, recursion->cte);
    const auto* select = as<Select>(node);
    if (!select) return;
    add_source_names(*select->from, site.sources);
    if (!is<Join>(*select->from) && !scope_.may_be_correlated)
      site.sole_source = name_of(*select->from);
    for (const Ref<Expr>& item : select->items) site.aliases.push_back(lower(item->alias));
  }

  // A column without an alias is named after the call, and not after what that stands for.
  void keep_names(const Exprs& written, Exprs& items) {
    if (is_trial_) return;
    for (const auto& [before, item] : std::views::zip(written, items)) {
      if (!item->alias.empty() || is<ColumnRef>(*before) || before == item || has(*before, is_star))
        continue;
      const std::string sql = to_sql({.node = Select{.items = {before}, .from = Source()}});
      if (!names_.contains(sql)) {
        spend(kStepsOfName);
        names_[sql] = name_of_only_column(engine_, sql);
      }
      item = Expr{item->node, names_.at(sql), item->place};
    }
  }

  // In ORDER BY and the like a bare number would be a position, and a bare name an alias.
  static void keep_as_value(const Expr& written, Ref<Expr>& term, bool prefers_aliases) {
    if (is<Call>(written) && (is<Literal>(*term) || (prefers_aliases && is<ColumnRef>(*term))))
      term = Expr{Operation{Operation::Kind::Coalesce, {term, term}}, "", term->place};
  }

  Engine& engine_;
  const Definitions& definitions_;
  const QueryText& text_;
  const ViewBodies* views_;
  ExpandedTree result_;
  Scope scope_;
  std::map<const Definition*, CteId> included_;
  std::map<std::string, std::string> names_;
  bool is_trial_ = false;
  int nesting_ = 0;  // Of definitions.
  int depth_ = 0;    // Of nodes.
  size_t steps_ = 0;
  size_t calls_ = 0;
  Place last_call_;
};

}  // namespace

ExpandedTree expand_tree(Engine& engine, const Definitions& definitions, const QueryText& text,
                         const Query& root, const ViewBodies* views) {
  return Expander(engine, definitions, text, views).expand(root);
}

void try_out(Engine& engine, const Definitions& definitions, const DefinitionPtr& macro) {
  const QueryText none{.origin = macro->file};
  Expander(engine, definitions, none, nullptr).try_out(macro);
}

}  // namespace reble::syntax
