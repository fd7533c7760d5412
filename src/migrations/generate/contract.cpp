#include "migrations/generate/contract.h"

#include "migrations/columns.h"

namespace reble {

Contract contract_from(const Schema& schema) {
  Contract contract{.strict = true, .columns = schema.fields};
  for (const auto& [id, column] : index_columns(schema)) {
    if (!column.field->required) contract.nullable.insert(column.name);
  }
  Strings identifier;
  for (const int id : schema.identifier_ids)
    identifier.push_back(dotted_name(path_to(schema.fields, id)));
  if (!identifier.empty()) contract.identifier_fields = identifier;
  return contract;
}

Contract contract_from(const Table& table) {
  const TableMetadata& metadata = table.metadata;
  const Schema& schema = metadata.current_schema();
  Contract contract = contract_from(schema);
  contract.origin = "table " + table.name.text();
  contract.partition_by = named_terms(metadata.spec(metadata.default_spec_id), schema);
  contract.sort_by = terms_of(metadata.sort_order(metadata.default_sort_order_id), schema);
  contract.properties = metadata.properties;
  // A name mapping holds field ids, and the others would make a copy share this table's folders.
  std::erase_if(contract.properties, [](const auto& entry) {
    const std::string& key = entry.first;
    return key.starts_with("reble.") || key.starts_with("schema.name-mapping") ||
           (key.starts_with("write.") && key.ends_with(".path"));
  });
  if (metadata.format_version != 2)
    contract.properties["format-version"] = std::to_string(metadata.format_version);
  return contract;
}

}  // namespace reble
