#include "catalog/rest/rest_catalog.h"
#include "catalog/view.h"
#include "net/url.h"

namespace reble {

// By the specification, a server that lists no endpoints has none for views. Java's client takes
// this property's word for an older one.
bool RestCatalog::offers_views() const {
  return client_.lists_endpoints()
             ? client_.offers("GET /v1/{prefix}/namespaces/{namespace}/views") &&
                   client_.offers("GET /v1/{prefix}/namespaces/{namespace}/views/{view}")
             : flag_property(properties(), "view-endpoints-supported");
}

std::vector<TableName> RestCatalog::list_views(const std::string& space) {
  if (!offers_views()) return {};
  const std::string what = "list the views of " + space;
  Json identifiers;
  try {
    identifiers = client_.list(namespace_path(space) + "/views", "identifiers", {}, what);
  } catch (const Error& error) {
    if (error.type() != kForbidden) throw;
    report().warn(std::string("passed over ") + error.what());
    return {};
  }
  if (identifiers.is_null() && space != lower(space)) return list_views(lower(space));
  std::vector<TableName> names;
  client_.reading(what, [&] {
    for (const Json& identifier : identifiers)
      names.push_back({space, names_.ours(identifier.at("name"))});
  });
  return names;
}

ViewPtr RestCatalog::load_view(const TableName& name) {
  if (!offers_views()) return nullptr;
  const HttpResponse response = client_.send(
      {.path = namespace_path(name.space) + "/views/" + url_encode(names_.theirs(name.name))});
  const Json answer = response.json();
  if (response.status == 404 && member(answer, "error").is_object()) return nullptr;
  if (!response.ok() || !member(answer, "metadata").is_object())
    throw client_.explain("load the view " + name.text(), response);
  return view_from_json(name, answer.at("metadata"));
}

void RestCatalog::refuse_name_of_view(const TableName& name) {
  if (std::ranges::contains(list_views(name.space), name)) throw name_taken_by_view(name);
}

}  // namespace reble
