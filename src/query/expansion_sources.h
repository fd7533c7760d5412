#pragma once

#include "query/macro_statement.h"

namespace reble::syntax {

// The texts that one expansion draws on. Each use of a definition gets places and CTE ids of its
// own, so a node's place tells which use it came with, and through which others.
class ExpansionSources {
 public:
  ExpansionSources(const std::string& text, const std::string& origin);

  Query adopt_root(const Query& root);
  // `from` is where the definition is used. Throws Error if that lies within the same overload.
  Overload adopt(Engine& engine, const Definition& definition, size_t overload, Place from);
  CteId new_cte() { return CteId{ctes_++}; }

  [[nodiscard]] bool are_from_one_text(Place place, CteId cte) const;
  // As the function of that name, for the text that the place lies in.
  [[nodiscard]] std::string locate(Place place, std::string_view message) const;
  [[nodiscard]] const std::string& file_at(Place place) const { return *use_at(place).file; }
  // The place in the first text that led to this one.
  [[nodiscard]] Place outermost(Place place) const;

 private:
  struct Use {
    uint32_t first_place = 0;
    uint32_t first_cte = 0;
    const std::string* text = nullptr;
    const std::string* file = nullptr;
    const Definition* definition = nullptr;
    size_t overload = 0;
    Place from;
  };

  [[nodiscard]] const Use& use_at(Place place) const;
  void refuse_cycle(const Definition& definition, size_t overload, Place from) const;

  std::vector<Use> uses_;
  uint32_t ctes_ = 0;
};

}  // namespace reble::syntax
