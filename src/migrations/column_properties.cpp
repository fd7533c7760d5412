#include "migrations/column_properties.h"

#include <algorithm>

#include "migrations/columns.h"

namespace reble {
namespace {

constexpr const char* kNameMapping = "schema.name-mapping.default";

// A name is only ever added: files without field ids must go on meaning what they did.
void extend_mapping(Json& mapping, const Fields& fields) {
  for (const Field& field : fields) {
    const bool name_taken = std::ranges::any_of(mapping, [&](const Json& entry) {
      return std::ranges::contains(member(entry, "names"), Json(field.name));
    });
    auto entry = std::ranges::find(mapping, Json(field.id),
                                   [](const Json& other) { return member(other, "field-id"); });
    if (entry == mapping.end()) {
      if (name_taken) continue;
      entry = mapping.insert(mapping.end(), Json{{"field-id", field.id}, {"names", Json::array()}});
    }
    if (!name_taken) (*entry)["names"].push_back(field.name);
    if (!field.type.nested()) continue;
    if (!member(*entry, "fields").is_array()) (*entry)["fields"] = Json::array();
    extend_mapping((*entry)["fields"], field.type.fields);
  }
}

}  // namespace

std::vector<Update> column_property_updates(const Properties& properties, const Schema& earlier,
                                            const Schema& schema) {
  SetProperties set;
  RemoveProperties removed;
  for (const auto& [key, value] : properties) {
    for (const std::string prefix :
         {"write.metadata.metrics.column.", "write.parquet.bloom-filter-enabled.column.",
          "write.parquet.stats-enabled.column."}) {
      if (!key.starts_with(prefix)) continue;
      const auto before = find_column(earlier.fields, split(key.substr(prefix.size()), '.'), true);
      if (before.empty()) continue;
      const std::string name = dotted_name(path_to(schema.fields, before.back()->id));
      if (name == dotted_name(before)) continue;
      removed.keys.push_back(key);
      if (!name.empty()) set.values[prefix + name] = value;
    }
  }
  if (properties.contains(kNameMapping)) {
    const Json before = parse_json(properties.at(kNameMapping));
    Json mapping = before;
    if (mapping.is_array()) extend_mapping(mapping, schema.fields);
    if (mapping != before) set.values[kNameMapping] = dump_json(mapping);
  }
  if (set.values.empty() && removed.keys.empty()) return {};
  return {removed, set};
}

}  // namespace reble
