#include <format>

#include "catalog/sql_catalog.h"
#include "commands/config.h"
#include "storage/local_storage.h"

namespace reble {

PyIcebergCatalogs read_pyiceberg_catalogs(const fs::path& root, const Environment& environment) {
  PyIcebergCatalogs catalogs;
  for (const std::string& folder :
       {property(environment, "PYICEBERG_HOME"), property(environment, "HOME"), root.string()}) {
    const fs::path file = fs::path(folder) / ".pyiceberg.yaml";
    if (std::error_code ignored; folder.empty() || !fs::is_regular_file(file, ignored)) continue;
    const Json settings = parse_yaml(read_file(file), file).root;
    for (const auto& [name, properties] : member(settings, "catalog").items())
      catalogs.by_name[lower(name)] = flatten(properties);
    if (member(settings, "default-catalog").is_string())
      catalogs.default_name = settings.at("default-catalog");
    break;
  }
  constexpr std::string_view prefix = "PYICEBERG_CATALOG__";
  for (const auto& [variable, value] : environment) {
    if (!variable.starts_with(prefix)) continue;
    const std::string path =
        replace_all(replace_all(lower(variable.substr(prefix.size())), "__", "."), "_", "-");
    if (const size_t dot = path.find('.'); dot != std::string::npos)
      catalogs.by_name[path.substr(0, dot)][path.substr(dot + 1)] = value;
  }
  return catalogs;
}

fs::path catalog_file(const Config& config) {
  const std::string uri = property(config.catalog, "uri");
  const size_t start = uri.find(":///") + 4;
  return config.root / uri.substr(start, uri.find('?', start) - start);
}

std::unique_ptr<Catalog> open_catalog(const Config& config, Storage& storage, Clock clock) {
  std::string warehouse = property(config.catalog, "warehouse");
  try {
    // Locations are stored, and must mean the same from any folder.
    if (!warehouse.empty() && !local_path(warehouse).starts_with('/')) {
      warehouse = "file://" + (config.root / local_path(warehouse)).lexically_normal().string();
    }
  } catch (const Error& error) {
    throw Error(Exit::Usage, std::format("warehouse.catalog.warehouse: {}", error.what()));
  }
  return std::make_unique<SqlCatalog>(
      SqlCatalog::Options{config.catalog_name, catalog_file(config), warehouse}, storage,
      std::move(clock));
}

}  // namespace reble
