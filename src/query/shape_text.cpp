#include "query/shape_text.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/json.h"

namespace reble::syntax {
namespace {

// Wider decimals are written in two halves.
constexpr int kMaxUnsplitDigits = 18;

Ref<DataType> plain_type(const char* name) { return DataType{.name = {.name = name}}; }

Ref<DataType> list_type(Ref<DataType> element) {
  return DataType{.form = DataType::Form::List,
                  .name = {.name = "LIST"},
                  .members = {{"", std::move(element)}}};
}

DataType struct_type(std::vector<DataType::Member> members) {
  return {
      .form = DataType::Form::Struct, .name = {.name = "STRUCT"}, .members = std::move(members)};
}

std::vector<DataType::Member> variant_members() {
  const Ref<DataType> index = plain_type("UINTEGER");
  return {{"keys", list_type(plain_type("VARCHAR"))},
          {"children", list_type(struct_type({{"keys_index", index}, {"values_index", index}}))},
          {"values",
           list_type(struct_type({{"type_id", plain_type("UTINYINT")}, {"byte_offset", index}}))},
          {"data", plain_type("BLOB")}};
}

}  // namespace

std::string in_json_quotes(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? '"' + std::string(text) + '"' : dump_json(text);
}

void ShapeText::open(std::string_view key) { raw(key, "("); }

void ShapeText::raw(std::string_view key, std::string_view value) {
  if (!key.empty()) text_.append(key) += ':';
  text_ += value;
}

void ShapeText::text(std::string_view key, std::string_view value) {
  if (!value.empty()) raw(key, in_json_quotes(value) + ',');
}

void ShapeText::texts(std::string_view key, const Strings& values) {
  list(key, values, [&](const std::string& value) { text({}, value); });
}

void ShapeText::number(std::string_view key, int64_t value) {
  raw(key, std::to_string(value) + ',');
}

void ShapeText::name(std::string_view key, std::string_view value) {
  if (!folds) {
    text(key, value);
  } else if (!value.empty()) {
    raw(key, lower(in_json_quotes(value)));
  }
}

void ShapeText::names(std::string_view key, const Strings& values) {
  if (!folds) {
    texts(key, values);
  } else if (!values.empty()) {
    raw(key, lower(dump_json(values)));
  }
}

void ShapeText::type(std::string_view key, const DataType& value) {
  open(key);
  const bool is_geometry = value.is("GEOMETRY");
  text("id", value.form == DataType::Form::Named ? "UNBOUND"
             : is_geometry                       ? "BLOB"
                                                 : std::string_view(value.name.name));
  if (value.form != DataType::Form::Plain || is_geometry || value.is("VARIANT")) {
    open("type_info");
    type_details(value);
    close();
  }
  close();
}

void ShapeText::type_details(const DataType& value) {
  using enum DataType::Form;
  switch (value.form) {
    case Plain:
      if (value.is("VARIANT")) {
        members(variant_members());
      } else {
        text("type", "GENERIC_TYPE_INFO");
        name("alias", value.name.name);
      }
      break;
    case Decimal:
      text("type", "DECIMAL_TYPE_INFO");
      number("width", value.size);
      number("scale", value.scale);
      break;
    case List:
    case Array:
      text("type", value.form == List ? "LIST_TYPE_INFO" : "ARRAY_TYPE_INFO");
      type("child_type", *value.members.front().type);
      if (value.form == Array) number("size", value.size);
      break;
    case Map:
      text("type", "LIST_TYPE_INFO");
      type("child_type", struct_type(value.members));
      break;
    case Struct:
    case Union: {
      std::vector<DataType::Member> all = value.members;
      if (value.form == Union) all.insert(all.begin(), {"", plain_type("UTINYINT")});
      members(all);
      break;
    }
    case Named:
      text("type", "UNBOUND_TYPE_INFO");
      name("name", value.name.name);
      name("catalog", value.name.catalog);
      name("schema", value.name.schema);
      literals("user_type_modifiers", value.arguments);
      break;
  }
}

void ShapeText::members(const std::vector<DataType::Member>& all) {
  text("type", "STRUCT_TYPE_INFO");
  list("child_types", all, [&](const DataType::Member& member) {
    open();
    text("first", member.name);
    type("second", *member.type);
    close();
  });
}

void ShapeText::integer(const DataType& of, Int128 value) {
  const auto low = static_cast<uint64_t>(value);
  const auto high = static_cast<int64_t>(value >> 64);
  if (of.is("UHUGEINT")) {
    raw("value", std::format("(upper:{},lower:{},)", static_cast<uint64_t>(high), low));
  } else if (of.is("HUGEINT") || of.is("UUID") || of.size > kMaxUnsplitDigits) {
    raw("value", std::format("(upper:{},lower:{},)", high, low));
  } else if (value < 0) {
    number("value", static_cast<int64_t>(value));
  } else {
    raw("value", std::to_string(low) + ',');
  }
}

void ShapeText::literal(std::string_view key, const Literal& value) {
  open(key);
  type("type", *value.type);
  flag("is_null", std::holds_alternative<std::monostate>(value.value));
  if (const auto* truth = std::get_if<bool>(&value.value)) flag("value", *truth);
  if (const auto* whole = std::get_if<Int128>(&value.value)) integer(*value.type, *whole);
  if (const auto* string = std::get_if<std::string>(&value.value)) text("value", *string);
  if (const auto* real = std::get_if<double>(&value.value)) {
    const char* infinity = *real > 0 ? R"("inf")" : R"("-inf")";
    raw("value", (std::isinf(*real) ? infinity : dump_json(*real)) + ',');
  }
  if (const auto* span = std::get_if<Interval>(&value.value))
    raw("value",
        std::format("(months:{},days:{},micros:{},)", span->months, span->days, span->micros));
  if (const auto* items = std::get_if<std::vector<Literal>>(&value.value);
      items && !items->empty()) {
    open("value");
    literals("children", *items);
    close();
  }
  close();
}

void ShapeText::literals(std::string_view key, const std::vector<Literal>& values) {
  list(key, values, [&](const Literal& value) { literal({}, value); });
}

}  // namespace reble::syntax
