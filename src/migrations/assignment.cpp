#include "migrations/assignment.h"

#include <format>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

bool is_whole(const Type& type) { return type.kind == Kind::Int || type.kind == Kind::Long; }

void refuse_unknown_fields(const Type& from, const Type& to, const std::string& column) {
  if (from.kind == Kind::String && to.nested())
    throw Error(std::format("column {} is {}, and is given text", column, to.text()),
                "CAST the text to that type");
  if (from.kind != to.kind) return;
  for (const Field& given : from.fields) {
    const Field* field = find_named(to.fields, given.name);
    if (field == nullptr) {
      throw Error(std::format("column {} has no field {}", column, given.name),
                  "it has " + join(to.fields | std::views::transform(&Field::name)));
    }
    refuse_unknown_fields(given.type, field->type, column + "." + field->name);
  }
}

Type with_fractions(Type type) {
  if (is_whole(type)) return {.kind = Kind::Double};
  for (Field& field : type.fields) field.type = with_fractions(field.type);
  return type;
}

// Engines disagree on whether 1.5 becomes 1 or 2, so it becomes neither. Empty: it cannot arise.
std::string loses_fraction(const std::string& value, const Type& from, const Type& to) {
  if (is_whole(to) && (from.floating() || from.scale > 0))
    return std::format("{0} <> trunc({0})", value);
  const Type exact = with_fractions(to);
  if (exact == to || from.text() == to.text() || (!to.nested() && from.kind != Kind::String))
    return {};
  return std::format("{} IS DISTINCT FROM {}", sql::cast(sql::cast(value, to), exact),
                     sql::cast(value, exact));
}

}  // namespace

std::string assigned(const std::string& value, const Type& from, const Field& to) {
  refuse_unknown_fields(from, to.type, to.name);
  std::string converted = sql::cast(value, to.type);
  const std::string lossy = loses_fraction(value, from, to.type);
  if (lossy.empty()) return converted;
  return std::format(
      "CASE WHEN {} THEN error({}) ELSE {} END", lossy,
      sql::text(std::format("column {} takes whole numbers; use round() or trunc()", to.name)),
      converted);
}

}  // namespace reble
