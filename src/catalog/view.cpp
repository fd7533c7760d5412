#include "catalog/view.h"

#include <format>

#include "base/ids.h"
#include "iceberg/compression.h"

namespace reble {
namespace {

constexpr size_t kViewVersionDigits = 16;
constexpr size_t kMaxViewMib = 64;

const Json& entry_with_id(const Json& entries, const char* key, const Json& id) {
  for (const Json& entry : entries) {
    if (entry.at(key) == id) return entry;
  }
  throw Error(std::format("it has no entry with the {} {}", key, dump_json(id)));
}

std::string version_of_view(const View& view) {
  Json meaning = Json::array({view.default_catalog, view.default_space, view.query_columns});
  for (const auto& [dialect, sql] : view.texts) meaning.push_back(Json::array({dialect, sql}));
  for (const Field& column : view.columns)
    meaning.push_back(Json::array({column.name, column.type.text()}));
  return sha256_hex(dump_json(meaning)).substr(0, kViewVersionDigits);
}

View current_version(const TableName& name, const Json& metadata) {
  if (const Json& format = metadata.at("format-version"); format != 1)
    throw Error(std::format("its format version is {}, and reble reads 1", dump_json(format)));
  const Json& current =
      entry_with_id(metadata.at("versions"), "version-id", metadata.at("current-version-id"));
  const Json& schema = entry_with_id(metadata.at("schemas"), "schema-id", current.at("schema-id"));
  View view{
      .name = name,
      .default_catalog = optional_member<std::string>(current, "default-catalog").value_or(""),
      .default_space = join(current.at("default-namespace").get<Strings>(), "."),
      .columns = schema_from_json(schema).fields};
  for (const Json& form : current.at("representations")) {
    if (form.at("type") == "sql")
      view.texts.push_back({lower(form.at("dialect").get<std::string>()), form.at("sql")});
  }
  if (const auto noted =
          optional_member<std::string>(member(metadata, "properties"), "spark.query-column-names"))
    view.query_columns = split(*noted, ',');
  view.version = version_of_view(view);
  return view;
}

Error unreadable_view(const TableName& name, const Error& error) {
  return Error(
             error.code(), error.what(),
             error.hint().empty() ? "replace the view, or read its tables directly" : error.hint())
      .at(std::format("cannot read the metadata of the view {}", name.text()));
}

}  // namespace

ViewPtr view_from_json(const TableName& name, const Json& metadata) {
  try {
    return std::make_shared<const View>(current_version(name, metadata));
  } catch (const Error& error) {
    throw unreadable_view(name, error);
  } catch (const Json::exception& error) {
    throw unreadable_view(name, Error(describe(error)));
  }
}

ViewPtr read_view(Storage& storage, const TableName& name, const std::string& metadata_location) {
  Json metadata;
  try {
    // Java compresses a view's metadata by default.
    const std::string bytes = storage.read(metadata_location);
    metadata = parse_json(bytes.starts_with("\x1F\x8B") ? gunzip(bytes, kMaxViewMib) : bytes);
  } catch (const Error& error) {
    throw unreadable_view(name, error);
  }
  return view_from_json(name, metadata);
}

Error name_taken_by_view(const TableName& name) {
  return Error(std::format("{} is a view, so no table can have that name", name.text()),
               "choose another name, or drop the view with the engine that made it");
}

}  // namespace reble
