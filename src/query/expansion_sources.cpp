#include "query/expansion_sources.h"

#include <algorithm>
#include <format>
#include <utility>

#include "base/error.h"
#include "engine/syntax.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

class Adoption : public Rewrite {
 public:
  Adoption(uint32_t first_place, uint32_t& ctes)
      : first_place_(first_place), last_place_(first_place), first_cte_(ctes), ctes_(ctes) {}

  void expression(Expr& node) override {
    move(node.place);
    descend(node);
  }

  void source(Source& node) override {
    move(node.place);
    if (auto* reference = std::get_if<CteRef>(&node.node)) move(reference->cte);
    descend(node);
  }

  void query(Query& node) override {
    for (Cte& cte : node.ctes) move(cte.id);
    if (auto* recursion = std::get_if<Recursion>(&node.node)) move(recursion->cte);
    descend(node);
  }

  void adopt(Ref<Expr>& node) {
    if (!node) return;
    Expr copy = *node;
    expression(copy);
    node = std::move(copy);
  }

 private:
  // What the parser made up counts as standing beside the node before it.
  void move(Place& place) {
    if (place.offset) last_place_ = first_place_ + *place.offset;
    place.offset = last_place_;
  }

  void move(CteId& id) {
    id = CteId{first_cte_ + std::to_underlying(id)};
    ctes_ = std::max(ctes_, std::to_underlying(id) + 1);
  }

  uint32_t first_place_;
  uint32_t last_place_;
  uint32_t first_cte_;
  uint32_t& ctes_;
};

}  // namespace

ExpansionSources::ExpansionSources(const std::string& text, const std::string& origin)
    : uses_{{.text = &text, .file = &origin}} {}

Query ExpansionSources::adopt_root(const Query& root) {
  Query copy = root;
  Adoption(0, ctes_).query(copy);
  return copy;
}

Overload ExpansionSources::adopt(Engine& engine, const Definition& definition, size_t overload,
                                 Place from) {
  refuse_cycle(definition, overload, from);
  const ParsedDefinition& parsed = parse_definition(engine, definition);
  const auto first =
      static_cast<uint32_t>(uses_.back().first_place + uses_.back().text->size() + 1);
  uses_.push_back({first, ctes_, &parsed.text, &definition.file, &definition, overload, from});
  Overload copy = parsed.overloads.at(overload);
  Adoption adoption(first, ctes_);
  for (Overload::Parameter& parameter : copy.parameters) adoption.adopt(parameter.fallback);
  adoption.adopt(copy.value);
  if (copy.query) {
    Query query = *copy.query;
    adoption.query(query);
    copy.query = std::move(query);
  }
  return copy;
}

const ExpansionSources::Use& ExpansionSources::use_at(Place place) const {
  return *std::prev(
      std::ranges::upper_bound(uses_, place.offset.value_or(0), {}, &Use::first_place));
}

void ExpansionSources::refuse_cycle(const Definition& definition, size_t overload,
                                    Place from) const {
  Strings path{definition.name};
  for (const Use* use = &use_at(from); use->definition; use = &use_at(use->from)) {
    path.push_back(use->definition->name);
    if (use->definition != &definition || use->overload != overload) continue;
    std::ranges::reverse(path);
    const bool is_model = definition.kind == Definition::Kind::Inline;
    throw Error(
        Exit::BadModel,
        locate(from, std::format("the {} form a cycle: {}", is_model ? "inline models" : "macros",
                                 join(path, " -> "))),
        is_model ? "a model cannot read itself or its descendants"
                 : "a macro cannot call itself; for DuckDB's own function of the same "
                   "name, write system.main.NAME(...)");
  }
}

bool ExpansionSources::are_from_one_text(Place place, CteId cte) const {
  const Use* use = &use_at(place);
  const uint32_t end = use == &uses_.back() ? ctes_ : (use + 1)->first_cte;
  return std::to_underlying(cte) >= use->first_cte && std::to_underlying(cte) < end;
}

std::string ExpansionSources::locate(Place place, std::string_view message) const {
  const Use& use = use_at(place);
  // A value is no text of the user's to point into.
  if (use.definition && use.definition->kind == Definition::Kind::Variable)
    return locate(use.from, message);
  return reble::locate(*use.file, *use.text, place.offset.value_or(0) - use.first_place, message);
}

Place ExpansionSources::outermost(Place place) const {
  while (use_at(place).definition && use_at(place).from.offset) place = use_at(place).from;
  return place;
}

}  // namespace reble::syntax
