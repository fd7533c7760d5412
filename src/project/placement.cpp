#include "project/placement.h"

namespace reble {
namespace {

constexpr size_t kMaxNameBytes = 255;

}  // namespace

std::string Placement::name_of(const std::string& declared, const fs::path& file,
                               const std::string& usual) const {
  TableName table = table_called(declared, "");
  for (fs::path folder = lower(file.string()); table.space.empty() && folder.has_relative_path();) {
    folder = folder.parent_path();
    table.space = property(by_folder, folder.string());
  }
  if (table.space.empty()) table.space = usual;
  if (table.space.empty() || same_name(table.space, default_space)) return table.name;
  if (lowers_namespaces) table.space = lower(table.space);
  return table.text();
}

TableName table_called(const std::string& name, const std::string& default_space) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos) return {default_space, name};
  const std::string space = name.substr(0, dot);
  return {same_name(space, default_space) ? default_space : space, name.substr(dot + 1)};
}

bool can_be_table_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes &&
         name.find_first_of("./") == std::string_view::npos && !lower(name).starts_with("_reble");
}

bool can_be_namespace(std::string_view space) {
  return space.size() <= kMaxNameBytes && !space.empty() && !space.contains('/') &&
         std::ranges::all_of(split(space, '.'), [](const std::string& level) {
           return !level.empty() && trim(level) == level;
         });
}

}  // namespace reble
