#include "unit_tests/test_values.h"

#include <cmath>
#include <format>
#include <ranges>

#include "base/yaml.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/value.h"
#include "project/variable_values.h"

namespace reble {
namespace {

constexpr int kMostDigits = 38;
constexpr int kUsualDigits = 18;

// "1.5e3" as "1500". Any other text stays as it is.
std::string without_exponent(const std::string& text) {
  const size_t mark = text.find_first_of("eE");
  if (mark == std::string::npos) return text;
  const auto exponent = parse_number<int8_t>(
      std::string_view(text).substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1)));
  const std::string sign = text.starts_with('-') ? "-" : "";
  std::string digits = text.substr(sign.size(), mark - sign.size());
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (!exponent || digits.empty()) return text;
  const std::string zeros(std::abs(*exponent), '0');
  return sign + (zeros + digits + zeros).insert(zeros.size() + point + *exponent, ".");
}

std::optional<Json> normal_float(const Type& type, std::string text) {
  // YAML's own spellings.
  text = replace_all(replace_all(lower(text), ".inf", "inf"), ".nan", "nan");
  const Value value = from_text(type, text);
  if (is_null(value)) return std::nullopt;
  const double number = std::get<double>(value);
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  // A fraction goes to the nearest float, as it must. A whole number stays the same one.
  const std::string shortest = to_text(type, value);
  const auto whole = [](const std::string& digits) {
    return from_text({.kind = Kind::Decimal, .size = kMostDigits}, without_exponent(digits));
  };
  if (trim(text, "-0123456789").empty() && whole(text) != whole(shortest) &&
      whole(text) != whole(std::format("{:.0f}", number)))
    return std::nullopt;
  return parse_number<double>(shortest).value_or(number);
}

std::optional<Json> normal_number(const Type& type, std::string text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  if (type.floating()) return normal_float(type, text);
  const Type exact =
      type.kind == Kind::Decimal ? type : Type{.kind = Kind::Decimal, .size = kMostDigits};
  const Value value = from_text(exact, without_exponent(text));
  if (is_null(value)) return std::nullopt;
  if (type.kind == Kind::Decimal) return to_text(type, value);
  const Value whole = from_text(type, to_text(exact, value));
  return is_null(whole) ? std::nullopt : std::optional<Json>(std::get<int64_t>(whole));
}

std::optional<Json> normal_time(const Type& type, std::string text) {
  if (type.kind != Kind::Time && (lower(text) == "infinity" || lower(text) == "-infinity"))
    return lower(text);
  // A column without a zone is in UTC, as the clock is.
  for (const std::string_view utc : {"Z", " UTC", "+00:00", "+00"}) {
    if (text.ends_with(utc)) text.resize(text.size() - utc.size());
  }
  if (type.kind == Kind::Date && !is_null(from_text({.kind = Kind::Timestamp}, text)) &&
      trim(text.substr(10), " T0:.").empty())
    text.resize(10);
  const Value value = from_text(type, text);
  return is_null(value) ? std::nullopt : std::optional<Json>(to_text(type, value));
}

std::optional<Json> normal_scalar(const Type& type, const std::string& text) {
  if (type.kind == Kind::String || type.kind >= Kind::Unknown) return text;
  const std::string bare(trim(text));
  if (type.kind == Kind::Boolean) {
    const auto flag = parse_flag(bare);
    return flag ? std::optional<Json>(*flag) : std::nullopt;
  }
  if (type.kind <= Kind::Decimal) return normal_number(type, bare);
  if (type.kind < Kind::String) return normal_time(type, bare);
  const Value value = from_text(type, bare);
  if (is_null(value) || (type.kind == Kind::Fixed && std::ssize(bare) != 2 * type.size))
    return std::nullopt;
  return to_text(type, value);
}

std::optional<Json> normal_struct(const Type& type, const Json& value) {
  Json members = Json::object();
  for (const Field& field : type.fields) members[field.name] = nullptr;
  for (const auto& [name, part] : value.items()) {
    const Field* field = find_named(type.fields, name);
    const auto normal = field != nullptr ? normal_value(field->type, part) : std::nullopt;
    if (!normal) return std::nullopt;
    members[field->name] = *normal;
  }
  return members;
}

// In the order of its keys.
std::optional<Json> normal_map(const Type& type, const Json& value) {
  std::map<std::string, Json> entries;
  for (const auto& [name, part] : value.items()) {
    const auto key = normal_value(type.fields[0].type, name);
    const auto normal = normal_value(type.fields[1].type, part);
    if (!key || !normal ||
        !entries.emplace(key->is_string() ? key->get<std::string>() : dump_json(*key), *normal)
             .second)
      return std::nullopt;
  }
  return Json(entries);
}

std::optional<Json> normal_list(const Type& type, const Json& value) {
  Json items = Json::array();
  for (const Json& item : value) {
    const auto normal = normal_value(type.fields[0].type, item);
    if (!normal) return std::nullopt;
    items.push_back(*normal);
  }
  return items;
}

Type decimal_for(const Strings& texts) {
  int scale = 0;
  int whole = 0;
  for (const std::string& text : texts) {
    const auto point = static_cast<int>(std::min(text.find('.'), text.size()));
    whole = std::max(whole, point);
    scale = std::clamp(static_cast<int>(text.size()) - point - 1, scale, kMostDigits);
  }
  return {Kind::Decimal, whole + scale > kUsualDigits ? kMostDigits : kUsualDigits, scale};
}

Type type_of_scalars(const Strings& texts, bool any_is_quoted) {
  const auto all_fit = [&](const Type& type) {
    return std::ranges::all_of(
        texts, [&](const std::string& text) { return !is_null(from_text(type, text)); });
  };
  const auto is_truth = [](const std::string& text) {
    return same_name(text, "true") || same_name(text, "false");
  };
  std::vector<Type> candidates{{Kind::Date}, {Kind::Timestamp}, {Kind::TimestampTz}};
  if (!any_is_quoted && std::ranges::all_of(texts, is_truth)) return {Kind::Boolean};
  if (!any_is_quoted && std::ranges::all_of(texts, is_plain_number))
    candidates.append_range(std::vector<Type>{{Kind::Long}, decimal_for(texts), {Kind::Double}});
  const auto found = std::ranges::find_if(candidates, all_fit);
  return found == candidates.end() ? Type{Kind::String} : *found;
}

Type type_of_objects(const std::vector<WrittenValue>& values) {
  std::map<std::string, std::vector<WrittenValue>> parts;
  Type type;
  for (const WrittenValue& written : values) {
    if (!written.value.is_object()) continue;
    for (const auto& [name, part] : written.value.items()) {
      if (!parts.contains(name)) type.fields.push_back({.name = name});
      parts[name].push_back({part});
    }
  }
  for (Field& field : type.fields) field.type = type_of_values(parts[field.name]);
  return type.fields.empty() ? map_of({Kind::String}, {Kind::String}) : type;
}

}  // namespace

std::optional<Json> normal_value(const Type& type, const Json& value) {
  if (value.is_null()) return Json();
  if (type.kind == Kind::Variant) {
    // This kind of JSON sorts its keys.
    const auto parsed =
        nlohmann::json::parse(value.is_string() ? value.get<std::string>() : "", nullptr, false);
    return parsed.is_discarded() ? std::nullopt : std::optional<Json>(parsed.dump());
  }
  if (!type.nested()) {
    if (value.is_structured() || type.kind == Kind::Unknown) return std::nullopt;
    return normal_scalar(type, value.is_string() ? value.get<std::string>() : dump_json(value));
  }
  // A CSV has nested values as JSON.
  if (value.is_string()) {
    try {
      const Json parsed = parse_json(value.get<std::string>());
      return parsed.is_structured() ? normal_value(type, parsed) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  if (type.kind == Kind::List) return value.is_array() ? normal_list(type, value) : std::nullopt;
  if (!value.is_object()) return std::nullopt;
  return type.kind == Kind::Map ? normal_map(type, value) : normal_struct(type, value);
}

Json with_variants_as_text(const Type& type, Json value) {
  if (type.kind == Kind::Variant && !value.is_null()) return dump_json(value);
  if (!type.nested() || !value.is_structured()) return value;
  size_t at = 0;
  for (Json& part : value)
    part = with_variants_as_text(
        (type.kind == Kind::Struct ? type.fields.at(at++) : type.fields.back()).type, part);
  return value;
}

std::string value_sql(const Type& type, const Json& normal) {
  if (normal.is_null()) return type.kind == Kind::Unknown ? "NULL" : sql::cast("NULL", type);
  Strings parts;
  if (type.kind == Kind::List) {
    for (const Json& item : normal) parts.push_back(value_sql(type.fields[0].type, item));
    return sql::cast(std::format("[{}]", join(parts)), type);
  }
  if (type.nested()) {
    const bool is_map = type.kind == Kind::Map;
    for (const auto& [name, part] : normal.items()) {
      const Type& inner = is_map ? type.fields[1].type : type.fields[parts.size()].type;
      const std::string key =
          is_map ? value_sql(type.fields[0].type, *normal_value(type.fields[0].type, name))
                 : sql::name(name);
      parts.push_back(key + ": " + value_sql(inner, part));
    }
    return sql::cast(std::format("{}{{{}}}", is_map ? "MAP " : "", join(parts)), type);
  }
  const std::string text =
      sql::text(normal.is_string() ? normal.get<std::string>() : dump_json(normal));
  if (type.kind == Kind::Binary || type.kind == Kind::Fixed)
    return std::format("from_hex({})", text);
  if (type.kind == Kind::Variant) return std::format("CAST(CAST({} AS JSON) AS VARIANT)", text);
  if (type.other_name == "INTERVAL") return std::format("CAST({} AS INTERVAL)", text);
  return sql::cast(text, type);
}

Type type_of_values(const std::vector<WrittenValue>& values) {
  Strings texts;
  std::vector<WrittenValue> items;
  bool has_lists = false;
  for (const WrittenValue& written : values) {
    if (written.value.is_object()) return type_of_objects(values);
    if (written.value.is_array()) {
      has_lists = true;
      for (const Json& item : written.value) items.push_back({item});
    } else if (!written.value.is_null()) {
      texts.push_back(written.value.is_string() ? written.value.get<std::string>()
                                                : dump_json(written.value));
    }
  }
  if (has_lists) return list_of(type_of_values(items));
  if (texts.empty()) return {Kind::Unknown};
  return type_of_scalars(texts, std::ranges::any_of(values, &WrittenValue::is_quoted));
}

}  // namespace reble
