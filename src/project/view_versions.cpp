#include "project/view_versions.h"

#include <format>
#include <ranges>

#include "catalog/view.h"

namespace reble {
namespace {

constexpr std::string_view kViewScheme = "view://";

}  // namespace

std::string view_mark(const View& view) {
  return std::format("{}{}#{}", kViewScheme, view.name.text(), view.version);
}

bool is_view_mark(std::string_view file) { return file.starts_with(kViewScheme); }

std::string file_in_words(const std::string& file) {
  return is_view_mark(file) ? "the view " + file.substr(kViewScheme.size()) : file;
}

Properties view_versions(const QueryFacts& facts) {
  Properties versions;
  for (const std::string& mark : facts.files | std::views::filter(is_view_mark))
    versions[mark.substr(0, mark.rfind('#'))] = mark.substr(mark.rfind('#') + 1);
  return versions;
}

std::string current_view_version(Catalog& catalog, const std::string& recorded_name) {
  const std::string name = recorded_name.substr(kViewScheme.size());
  // The view's own name may have a dot too.
  for (size_t dot = name.size();
       dot > 0 && (dot = name.rfind('.', dot - 1)) != std::string::npos;) {
    if (const ViewPtr view = catalog.load_view({name.substr(0, dot), name.substr(dot + 1)}))
      return view->version;
  }
  return {};
}

Strings changed_views(const Properties& now, const Properties& then) {
  Strings changed;
  for (const auto& [name, version] : now) {
    if (is_view_mark(name) && version != property(then, name)) changed.push_back(name);
  }
  for (const std::string& name : then | std::views::keys) {
    if (is_view_mark(name) && !now.contains(name)) changed.push_back(name);
  }
  return changed;
}

}  // namespace reble
