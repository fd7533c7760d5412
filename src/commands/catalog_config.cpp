#include <format>

#include "catalog/nessie/nessie_catalog.h"
#include "catalog/pyiceberg_catalog.h"
#include "commands/config.h"
#include "storage/any_storage.h"
#include "storage/local_storage.h"

namespace reble {

PyIcebergCatalogs read_pyiceberg_catalogs(const fs::path& root, const Environment& environment) {
  PyIcebergCatalogs catalogs;
  for (const std::string& folder :
       {property(environment, "PYICEBERG_HOME"), property(environment, "HOME"), root.string()}) {
    const fs::path file = fs::path(folder) / ".pyiceberg.yaml";
    if (std::error_code ignored; folder.empty() || !fs::is_regular_file(file, ignored)) continue;
    // PyIceberg reads every key in lower case.
    const Json settings = parse_yaml(read_yaml_bytes(file), file).root;
    for (const auto& [section, content] : settings.items()) {
      if (same_name(section, "default-catalog") && content.is_string())
        catalogs.default_name = content;
      if (!same_name(section, "catalog")) continue;
      for (const auto& [name, properties] : content.items()) {
        Properties& catalog = catalogs.by_name[lower(name)];
        for (const auto& [key, value] : flatten(properties)) catalog[lower(key)] = value;
      }
    }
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

void make_paths_absolute(Properties& catalog, const fs::path& root) {
  if (const fs::path file = sqlite_file(catalog); !file.empty() && file.is_relative())
    catalog["uri"] = "sqlite:///" + (root / file).lexically_normal().string();
  const std::string warehouse = property(catalog, "warehouse");
  const CatalogType* type = find_catalog_type(catalog["type"]);
  if (warehouse.empty() || (type != nullptr && type->warehouse_is_a_name) ||
      (warehouse.contains("://") && !warehouse.starts_with("file:")))
    return;
  if (!local_path(warehouse).starts_with('/'))
    catalog["warehouse"] = "file://" + (root / local_path(warehouse)).lexically_normal().string();
}

Json catalog_address(const Config& config) {
  if (config.catalog_name.empty()) return config.hosted_address;
  return {{"name", config.catalog_name}, {"properties", as_iceberg_rest(config.catalog)}};
}

std::unique_ptr<Catalog> open_catalog(const Config& config, const Environment& environment,
                                      AnyStorage& storage, const PythonSource& python) {
  const Properties& properties = config.catalog;
  const std::string type = property(properties, "type");
  if (const CatalogType* known = find_catalog_type(type);
      known != nullptr && known->open != nullptr) {
    if (auto native = known->open({config.catalog_name, properties, environment, storage}))
      return native;
  }
  if (type.empty() && !config.catalog_name.empty() && !properties.contains("py-catalog-impl")) {
    throw Error(
        Exit::Usage,
        std::format("the catalog {} has neither a type nor a uri", config.catalog_name),
        std::format(
            "set them under catalog.{} in .pyiceberg.yaml, or in PYICEBERG_CATALOG__<NAME>__URI",
            config.catalog_name));
  }
  return std::make_unique<PyIcebergCatalog>(python(), catalog_address(config),
                                            storage.object_store());
}

}  // namespace reble
