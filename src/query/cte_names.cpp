#include "query/cte_names.h"

#include <format>
#include <map>
#include <ranges>

#include "query/expressions.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

using NewNames = std::map<CteId, std::string>;

class HidingSearch : public Walk {
 public:
  NewNames hiding;

  void query(const Query& node) override {
    const size_t outer = visible_.size();
    for (const Cte& cte : node.ctes) {
      const auto is_namesake = [&](const Cte* other) { return same_name(other->name, cte.name); };
      if (std::ranges::any_of(visible_ | std::views::drop(outer), is_namesake)) rename(cte);
      visible_.push_back(&cte);
    }
    descend(node);
    visible_.resize(outer);
  }

  void source(const Source& node) override {
    const NamedSource* table = named(node);
    const auto* reference = as<CteRef>(node);
    if (table && (reference || table->name.schema.empty())) {
      for (const Cte* cte : visible_ | std::views::reverse) {
        if (reference && cte->id == reference->cte) break;
        if (same_name(cte->name, table->name.name)) rename(*cte);
      }
    }
    descend(node);
  }

 private:
  void rename(const Cte& cte) {
    hiding.try_emplace(cte.id, std::format("__{}_{}", cte.name, hiding.size() + 1));
  }

  std::vector<const Cte*> visible_;
};

class CteRenaming : public Rewrite {
 public:
  explicit CteRenaming(const NewNames& names) : names_(names) {}

  void query(Query& node) override {
    for (Cte& cte : node.ctes) rename(cte.id, cte.name);
    if (auto* recursion = std::get_if<Recursion>(&node.node))
      rename(recursion->cte, recursion->name);
    descend(node);
  }

  void source(Source& node) override {
    if (auto* reference = std::get_if<CteRef>(&node.node);
        reference && names_.contains(reference->cte)) {
      if (node.alias.empty()) node.alias = reference->name.name;
      rename(reference->cte, reference->name.name);
    }
    descend(node);
  }

 private:
  void rename(CteId cte, std::string& name) const {
    if (const auto found = names_.find(cte); found != names_.end()) name = found->second;
  }

  const NewNames& names_;
};

}  // namespace

void rename_hiding_ctes(Query& root) {
  HidingSearch search;
  search.query(root);
  if (!search.hiding.empty()) CteRenaming(search.hiding).query(root);
}

}  // namespace reble::syntax
