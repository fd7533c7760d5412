#include "diff/comparable.h"

#include <format>
#include <map>

#include "base/text.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

std::string form(const std::string& value, const Type& own, const Type& other, int depth);

std::string primitive_form(const std::string& value, const Type& own, const Type& other) {
  if (sql::type(own) == sql::type(other) || can_promote(other, own)) return value;
  if (can_promote(own, other)) return sql::cast(value, other);
  // Either cast may round, so both must agree: 9007199254740993 is not the double that it casts to.
  const bool own_first = own.text() < other.text();
  const std::string converted = std::format("TRY_CAST({} AS {})", value, sql::type(other));
  return std::format("{{a: {}, b: {}}}", own_first ? value : converted,
                     own_first ? converted : value);
}

std::string struct_form(const std::string& value, const Type& own, const Type& other, int depth) {
  std::map<std::string, std::string> members;  // Sorted, so that both sides agree on the order.
  bool plain = own.text() == other.text();
  for (const Field& field : own.fields) {
    const Field* counterpart = find_named(other.fields, field.name);
    if (counterpart == nullptr) continue;
    const std::string member = std::format("struct_extract({}, {})", value, sql::text(field.name));
    const std::string compared = form(member, field.type, counterpart->type, depth);
    plain = plain && compared == member;
    members[lower(field.name)] = compared;
  }
  if (plain) return value;
  Strings packed{std::format("present := {} IS NOT NULL", value)};
  for (const auto& [name, compared] : members)
    packed.push_back(std::format("f{} := {}", packed.size(), compared));
  return std::format("struct_pack({})", join(packed));
}

std::string form(const std::string& value, const Type& own, const Type& other, int depth) {
  if (!own.nested() && !other.nested()) return primitive_form(value, own, other);
  if (own.kind != other.kind) return std::format("CAST({} AS VARCHAR)", value);
  if (own.kind == Kind::Struct) return struct_form(value, own, other, depth);
  const std::string item = std::format("item{}", depth);
  const auto part = [&](size_t i, const std::string& access) {
    return form(access, own.fields[i].type, other.fields[i].type, depth + 1);
  };
  if (own.kind == Kind::List) {
    const std::string element = part(0, item);
    return element == item ? value
                           : std::format("list_transform({}, lambda {}: {})", value, item, element);
  }
  return std::format("list_sort(list_transform(map_entries({}), lambda {}: {{k: {}, v: {}}}))",
                     value, item, part(0, std::format("struct_extract({}, 'key')", item)),
                     part(1, std::format("struct_extract({}, 'value')", item)));
}

}  // namespace

std::string comparable(const std::string& value, const Type& own, const Type& other) {
  return form(value, own, other, 0);
}

}  // namespace reble
