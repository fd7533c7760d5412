#include "iceberg/schema.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/error.h"
#include "base/text.h"

namespace reble {
namespace {

constexpr int kMaxNesting = 100;

constexpr auto kPlainNames = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::Boolean, "boolean"},
    {Kind::Int, "int"},
    {Kind::Long, "long"},
    {Kind::Float, "float"},
    {Kind::Double, "double"},
    {Kind::Date, "date"},
    {Kind::Time, "time"},
    {Kind::Timestamp, "timestamp"},
    {Kind::TimestampTz, "timestamptz"},
    {Kind::TimestampNs, "timestamp_ns"},
    {Kind::TimestampTzNs, "timestamptz_ns"},
    {Kind::String, "string"},
    {Kind::Uuid, "uuid"},
    {Kind::Binary, "binary"},
    {Kind::Unknown, "unknown"},
    {Kind::Variant, "variant"},
});

Json fields_to_json(const Fields& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    // Built in place, since a table that is often altered has tens of thousands of these.
    Json json = Json::object();
    auto& members = json.get_ref<Json::object_t&>();
    members.reserve(5);
    members.emplace_back("id", field.id);
    members.emplace_back("name", field.name);
    members.emplace_back("required", field.required);
    members.emplace_back("type", to_json(field.type));
    if (!field.doc.empty()) json["doc"] = field.doc;
    if (!field.initial_default.is_null()) json["initial-default"] = field.initial_default;
    if (!field.write_default.is_null()) json["write-default"] = field.write_default;
    list.push_back(std::move(json));
  }
  return list;
}

Type type_from_json(const Json& json, int depth) {
  if (json.is_string()) return parse_primitive(json.get_ref<const std::string&>());
  if (depth > kMaxNesting)
    throw Error(std::format("a type is nested more than {} levels deep", kMaxNesting));
  const auto part = [&](const std::string& name) {
    return Field{.id = json.at(name + "-id"),
                 .name = name,
                 .type = type_from_json(json.at(name), depth + 1),
                 .required = name == "key" || json.value(name + "-required", false)};
  };
  const std::string kind = json.value("type", "struct");
  if (kind == "list") return {.kind = Kind::List, .fields = {part("element")}};
  if (kind == "map") return {.kind = Kind::Map, .fields = {part("key"), part("value")}};
  Type type;
  for (const Json& field : json.at("fields")) {
    type.fields.push_back({.id = field.at("id"),
                           .name = field.at("name"),
                           .type = type_from_json(field.at("type"), depth + 1),
                           .required = field.value("required", false),
                           .doc = optional_member<std::string>(field, "doc").value_or(""),
                           .initial_default = member(field, "initial-default"),
                           .write_default = member(field, "write-default")});
  }
  return type;
}

}  // namespace

bool Type::operator==(const Type& other) const {
  // A catalog may spell out a spatial type's defaults, or leave them out.
  const auto essence = [](const Type& type) {
    Strings words = split_list(lower(type.other_name), "(),");
    std::erase_if(
        words, [](const std::string& word) { return word == "ogc:crs84" || word == "spherical"; });
    return words;
  };
  return kind == other.kind && size == other.size && scale == other.scale &&
         fields == other.fields &&
         (spatial() ? essence(*this) == essence(other) : other_name == other.other_name);
}

std::string Type::text() const {
  switch (kind) {
    case Kind::Decimal: return std::format("decimal({}, {})", size, scale);
    case Kind::Fixed: return std::format("fixed[{}]", size);
    case Kind::List: return std::format("list<{}>", fields[0].type.text());
    case Kind::Map: return std::format("map<{}, {}>", fields[0].type.text(), fields[1].type.text());
    case Kind::Geometry:
    case Kind::Geography:
    case Kind::Other: return other_name;
    case Kind::Struct: {
      Strings parts;
      for (const Field& field : fields) parts.push_back(field.name + ": " + field.type.text());
      return std::format("struct<{}>", join(parts));
    }
    default:
      return std::string(
          std::ranges::find(kPlainNames, kind, [](auto& entry) { return entry.first; })->second);
  }
}

Type list_of(Type element) {
  return {.kind = Kind::List, .fields = {{.name = "element", .type = std::move(element)}}};
}

Type map_of(Type key, Type value) {
  return {.kind = Kind::Map,
          .fields = {{.name = "key", .type = std::move(key), .required = true},
                     {.name = "value", .type = std::move(value)}}};
}

const Field* find_named(const Fields& fields, std::string_view name) {
  const Field* other_case = nullptr;
  for (const Field& field : fields) {
    if (field.name == name) return &field;
    if (other_case == nullptr && same_name(field.name, name)) other_case = &field;
  }
  return other_case;
}

const Field* find_id(const Fields& fields, int id) {
  const auto found = std::ranges::find(fields, id, &Field::id);
  return found == fields.end() ? nullptr : &*found;
}

std::vector<const Field*> path_to(const Fields& fields, int id) {
  for (const Field& field : fields) {
    if (field.id == id) return {&field};
    if (auto path = path_to(field.type.fields, id); !path.empty()) {
      path.insert(path.begin(), &field);
      return path;
    }
  }
  return {};
}

std::string dotted_name(const std::vector<const Field*>& path) {
  Strings names;
  for (const Field* field : path) names.push_back(field->name);
  return join(names, ".");
}

void for_each_field(const Fields& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    for_each_field(field.type.fields, visit);
  }
}

bool holds_kind(const Fields& fields, Kind kind) {
  return std::ranges::any_of(fields, [&](const Field& field) {
    return field.type.kind == kind || holds_kind(field.type.fields, kind);
  });
}

int highest_field_id(const Fields& fields) {
  int highest = 0;
  for_each_field(fields, [&](const Field& field) { highest = std::max(highest, field.id); });
  return highest;
}

int lowest_format_version(const Fields& fields) {
  int version = 1;
  for_each_field(fields, [&](const Field& field) {
    const Kind kind = field.type.kind;
    if (kind == Kind::TimestampNs || kind == Kind::TimestampTzNs || kind == Kind::Unknown ||
        kind == Kind::Variant || field.type.spatial() || kind == Kind::Other)
      version = 3;
  });
  return version;
}

bool can_promote(const Type& from, const Type& to) {
  if (from.kind == Kind::Decimal && to.kind == Kind::Decimal) {
    return from.scale == to.scale && from.size <= to.size;
  }
  return from == to || (from.kind == Kind::Int && to.kind == Kind::Long) ||
         (from.kind == Kind::Float && to.kind == Kind::Double);
}

Type parse_primitive(std::string_view name) {
  const std::string text = lower(name);
  for (const auto& [kind, plain] : kPlainNames) {
    if (plain == text) return {.kind = kind};
  }
  const Strings words = split_list(text, "()[],");
  const auto number = [&](size_t at) { return parse_number<int>(words[at]).value_or(-1); };
  if (words.size() == 2 && words[0] == "fixed" && number(1) >= 0) {
    return {.kind = Kind::Fixed, .size = number(1)};
  }
  if (words.size() == 3 && words[0] == "decimal" && number(1) > 0 && number(1) <= 38 &&
      number(2) >= 0 && number(2) <= number(1)) {
    return {.kind = Kind::Decimal, .size = number(1), .scale = number(2)};
  }
  const std::string family = words.empty() ? "" : words[0];
  return {.kind = family == "geometry"    ? Kind::Geometry
                  : family == "geography" ? Kind::Geography
                                          : Kind::Other,
          .other_name = std::string(name)};
}

Type type_from_json(const Json& json) { return type_from_json(json, 0); }

Json to_json(const Type& type) {
  if (!type.nested()) return type.text();
  if (type.kind == Kind::Struct) {
    return {{"type", "struct"}, {"fields", fields_to_json(type.fields)}};
  }
  Json json = {{"type", type.kind == Kind::List ? "list" : "map"}};
  for (const Field& part : type.fields) {
    json[part.name + "-id"] = part.id;
    json[part.name] = to_json(part.type);
    if (part.name != "key") json[part.name + "-required"] = part.required;
  }
  return json;
}

Json to_json(const Schema& schema) {
  Json json = {{"type", "struct"}, {"schema-id", schema.id}};
  if (!schema.identifier_ids.empty()) json["identifier-field-ids"] = schema.identifier_ids;
  json["fields"] = fields_to_json(schema.fields);
  return json;
}

Schema schema_from_json(const Json& json) {
  return {.id = json.value("schema-id", 0),
          .fields = type_from_json(json, 0).fields,
          .identifier_ids = optional_member<std::vector<int>>(json, "identifier-field-ids")
                                .value_or(std::vector<int>())};
}

}  // namespace reble
