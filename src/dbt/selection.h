#pragma once

#include <map>
#include <set>

#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"

namespace reble {

// A dbt project's nodes by their ids, such as "model.shop.orders", and dbt's selectors on them.
class DbtGraph {
 public:
  using Ids = std::set<std::string>;

  // `tables` has further names for some nodes. `folder` is the dbt project's, as files name it.
  DbtGraph(const Json& nodes, Properties tables, std::string folder);

  // Spaces separate alternatives, and commas what must hold together. Throws Error with Exit::Usage
  // for a selector that is not known. Those that match nothing are added to `idle`.
  [[nodiscard]] Ids select(const Strings& selectors, Strings& idle) const;

  // With all that lie so many steps below them. The walk does not go through `barriers`.
  [[nodiscard]] Ids descendants(Ids ids, size_t depth = SIZE_MAX, const Ids& barriers = {}) const;
  [[nodiscard]] const Json& node(const std::string& id) const { return *nodes_.at(id); }

 private:
  using Edges = std::map<std::string, Strings>;

  static Ids walk(const Edges& edges, Ids ids, size_t depth, const Ids& barriers);
  [[nodiscard]] Ids select_one(std::string_view selector) const;
  [[nodiscard]] bool matches(const Json& node, const std::string& method,
                             const std::string& value) const;

  std::map<std::string, const Json*> nodes_;
  Edges parents_;
  Edges children_;
  Properties tables_;
  std::string folder_;
};

// "model", "test", "source" and so on.
std::string_view type_of_node(std::string_view id);

}  // namespace reble
