#pragma once

#include "project/project.h"

namespace reble {

struct Selected {
  std::set<const Model*> models;
  std::set<const Model*> by_name;  // Those that no pattern, folder or + brought in.
  ModelList inline_models;         // Their readers stand for them in `models`.
};

// Each selector is a model's name, a pattern with * ? or [], a folder, a file or tag:NAME. A +
// before it adds the ancestors, and one after it the descendants. Throws Error for one that matches
// nothing.
Selected select_models(const Project& project, const Strings& selectors);

}  // namespace reble
