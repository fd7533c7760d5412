#include "engine/duckdb/values.h"

#include <cmath>
#include <format>
#include <functional>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/boxed_values.h"
#include "engine/duckdb/handles.h"
#include "engine/duckdb/spatial.h"
#include "iceberg/value.h"

namespace reble::duck {
namespace {

using Reader = std::function<Json(size_t row)>;

Type other(std::string name) { return {.kind = Kind::Other, .other_name = std::move(name)}; }

Type child_type(duckdb_logical_type child) { return to_iceberg_type(LogicalType(child).get()); }

Type struct_type(duckdb_logical_type type) {
  Type result;
  for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
    result.fields.push_back({.name = take_text(duckdb_struct_type_child_name(type, i)),
                             .type = child_type(duckdb_struct_type_child_type(type, i))});
    if (result.fields.back().name.empty()) return other("STRUCT without field names");
  }
  return result;
}

template <typename T>
T at(duckdb_vector vector, size_t row) {
  return static_cast<const T*>(duckdb_vector_get_data(vector))[row];
}

Int128 integer_at(duckdb_vector vector, duckdb_type id, size_t row) {
  switch (id) {
    case DUCKDB_TYPE_TINYINT: return at<int8_t>(vector, row);
    case DUCKDB_TYPE_SMALLINT: return at<int16_t>(vector, row);
    case DUCKDB_TYPE_DATE:
    case DUCKDB_TYPE_INTEGER: return at<int32_t>(vector, row);
    case DUCKDB_TYPE_UTINYINT: return at<uint8_t>(vector, row);
    case DUCKDB_TYPE_USMALLINT: return at<uint16_t>(vector, row);
    case DUCKDB_TYPE_UINTEGER: return at<uint32_t>(vector, row);
    case DUCKDB_TYPE_UBIGINT: return at<uint64_t>(vector, row);
    case DUCKDB_TYPE_UUID:
    case DUCKDB_TYPE_HUGEINT: {
      const auto halves = at<duckdb_hugeint>(vector, row);
      return Int128{halves.upper} << 64 | halves.lower;
    }
    default: return at<int64_t>(vector, row);
  }
}

Json integer_json(Int128 number) {
  if (number == static_cast<int64_t>(number)) return static_cast<int64_t>(number);
  return to_text({.kind = Kind::Decimal}, number);
}

Json real_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

Json temporal_json(const Type& type, duckdb_type id, int64_t ticks) {
  const int64_t infinity = id == DUCKDB_TYPE_DATE ? INT32_MAX : INT64_MAX;
  if (ticks == infinity || ticks == -infinity) return ticks > 0 ? "infinity" : "-infinity";
  if (id == DUCKDB_TYPE_TIMESTAMP_S) ticks *= 1'000'000;
  if (id == DUCKDB_TYPE_TIMESTAMP_MS) ticks *= 1000;
  return to_text(type, ticks);
}

std::string bytes_at(duckdb_vector vector, size_t row) {
  auto stored = at<duckdb_string_t>(vector, row);
  return {duckdb_string_t_data(&stored), duckdb_string_t_length(stored)};
}

Reader make_reader(duckdb_vector vector);

Reader struct_reader(duckdb_vector vector, const Type& type) {
  std::vector<std::pair<std::string, Reader>> members;
  for (const Field& field : type.fields) {
    members.emplace_back(field.name,
                         make_reader(duckdb_struct_vector_get_child(vector, members.size())));
  }
  return [members](size_t row) {
    Json object = Json::object();
    for (const auto& [name, read] : members) object[name] = read(row);
    return object;
  };
}

Reader list_reader(duckdb_vector vector, duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  const idx_t width = id == DUCKDB_TYPE_ARRAY ? duckdb_array_type_array_size(type) : 0;
  const Reader read = make_reader(width > 0 ? duckdb_array_vector_get_child(vector)
                                            : duckdb_list_vector_get_child(vector));
  return [=](size_t row) {
    const auto [offset, length] =
        width > 0 ? duckdb_list_entry{row * width, width} : at<duckdb_list_entry>(vector, row);
    Json items = id == DUCKDB_TYPE_MAP ? Json::object() : Json::array();
    for (size_t i = offset; i < offset + length; ++i) {
      Json item = read(i);
      if (id != DUCKDB_TYPE_MAP) {
        items.push_back(std::move(item));
        continue;
      }
      const Json& key = item.front();
      items[key.is_string() ? key.get<std::string>() : dump_json(key)] = item.back();
    }
    return items;
  };
}

Reader enum_reader(duckdb_vector vector, duckdb_logical_type type) {
  Strings labels;
  for (idx_t i = 0; i < duckdb_enum_dictionary_size(type); ++i) {
    labels.push_back(take_text(duckdb_enum_dictionary_value(type, i)));
  }
  return [=, storage = duckdb_enum_internal_type(type)](size_t row) {
    return Json(labels[static_cast<size_t>(integer_at(vector, storage, row))]);
  };
}

Reader value_reader(duckdb_vector vector) {
  const LogicalType logical(duckdb_vector_get_column_type(vector));
  const duckdb_type id = duckdb_get_type_id(logical.get());
  const Type type = to_iceberg_type(logical.get());
  switch (id) {
    case DUCKDB_TYPE_BOOLEAN: return [=](size_t row) { return Json(at<bool>(vector, row)); };
    case DUCKDB_TYPE_DOUBLE: return [=](size_t row) { return real_json(at<double>(vector, row)); };
    case DUCKDB_TYPE_FLOAT:
      // Through text, so that 0.1 does not come out as 0.10000000149.
      return [=](size_t row) {
        return real_json(
            parse_number<double>(std::format("{}", at<float>(vector, row))).value_or(NAN));
      };
    case DUCKDB_TYPE_DECIMAL:
      return [=, storage = duckdb_decimal_internal_type(logical.get())](size_t row) {
        return Json(to_text(type, integer_at(vector, storage, row)));
      };
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
      return [=](size_t row) { return Json(to_text(type, bytes_at(vector, row))); };
    case DUCKDB_TYPE_UUID:
      return [=](size_t row) {
        return Json(to_text(type, ordered_bytes(integer_at(vector, id, row))));
      };
    case DUCKDB_TYPE_VARIANT: return [=](size_t row) { return variant_at(vector, row); };
    case DUCKDB_TYPE_GEOMETRY: return [=](size_t row) { return Json(geometry_at(vector, row)); };
    case DUCKDB_TYPE_ENUM: return enum_reader(vector, logical.get());
    default: break;
  }
  if (type.kind == Kind::Other) throw Error("cannot show a value of type " + type.text());
  if (type.kind == Kind::Struct) return struct_reader(vector, type);
  if (type.nested()) return list_reader(vector, logical.get());
  if (type.kind < Kind::Date)
    return [=](size_t row) { return integer_json(integer_at(vector, id, row)); };
  return [=](size_t row) {
    return temporal_json(type, id, static_cast<int64_t>(integer_at(vector, id, row)));
  };
}

Reader make_reader(duckdb_vector vector) {
  return [read = value_reader(vector), validity = duckdb_vector_get_validity(vector)](size_t row) {
    return duckdb_validity_row_is_valid(validity, row) ? read(row) : Json();
  };
}

}  // namespace

Type to_iceberg_type(duckdb_logical_type type) {
  switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN: return {.kind = Kind::Boolean};
    case DUCKDB_TYPE_SQLNULL:
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_INTEGER: return {.kind = Kind::Int};
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_BIGINT: return {.kind = Kind::Long};
    case DUCKDB_TYPE_UBIGINT: return {.kind = Kind::Decimal, .size = 20};
    case DUCKDB_TYPE_HUGEINT: return {.kind = Kind::Decimal, .size = 38};
    case DUCKDB_TYPE_FLOAT: return {.kind = Kind::Float};
    case DUCKDB_TYPE_DOUBLE: return {.kind = Kind::Double};
    case DUCKDB_TYPE_DECIMAL:
      return {.kind = Kind::Decimal,
              .size = duckdb_decimal_width(type),
              .scale = duckdb_decimal_scale(type)};
    case DUCKDB_TYPE_DATE: return {.kind = Kind::Date};
    case DUCKDB_TYPE_TIME: return {.kind = Kind::Time};
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP: return {.kind = Kind::Timestamp};
    case DUCKDB_TYPE_TIMESTAMP_TZ: return {.kind = Kind::TimestampTz};
    case DUCKDB_TYPE_TIMESTAMP_NS: return {.kind = Kind::TimestampNs};
    case DUCKDB_TYPE_ENUM:
    case DUCKDB_TYPE_VARCHAR: return {.kind = Kind::String};
    case DUCKDB_TYPE_UUID: return {.kind = Kind::Uuid};
    case DUCKDB_TYPE_BLOB: return {.kind = Kind::Binary};
    case DUCKDB_TYPE_STRUCT: return struct_type(type);
    case DUCKDB_TYPE_LIST: return list_of(child_type(duckdb_list_type_child_type(type)));
    case DUCKDB_TYPE_ARRAY: return list_of(child_type(duckdb_array_type_child_type(type)));
    case DUCKDB_TYPE_MAP:
      return map_of(child_type(duckdb_map_type_key_type(type)),
                    child_type(duckdb_map_type_value_type(type)));
    case DUCKDB_TYPE_INTERVAL: return other("INTERVAL");
    case DUCKDB_TYPE_UHUGEINT: return other("UHUGEINT");
    case DUCKDB_TYPE_BIGNUM: return other("BIGNUM");
    case DUCKDB_TYPE_BIT: return other("BIT");
    case DUCKDB_TYPE_UNION: return other("UNION");
    case DUCKDB_TYPE_TIME_TZ: return other("TIME WITH TIME ZONE");
    case DUCKDB_TYPE_TIME_NS: return other("TIME_NS");
    case DUCKDB_TYPE_TIMESTAMP_TZ_NS: return {.kind = Kind::TimestampTzNs};
    case DUCKDB_TYPE_VARIANT: return {.kind = Kind::Variant};
    case DUCKDB_TYPE_GEOMETRY: return spatial_type(take_text(duckdb_geometry_type_get_crs(type)));
    default: return other("STRUCT without field names");
  }
}

std::string ordered_bytes(Int128 number) {
  std::string bytes;
  for (int shift = 120; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift & 0xFF);
  bytes[0] ^= '\x80';
  return bytes;
}

std::vector<Value> to_values(duckdb_vector vector, size_t count) {
  const LogicalType logical(duckdb_vector_get_column_type(vector));
  const duckdb_type id = duckdb_get_type_id(logical.get());
  const duckdb_type storage =
      id == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(logical.get()) : id;
  uint64_t* validity = duckdb_vector_get_validity(vector);
  std::vector<Value> values(count);
  for (size_t row = 0; row < count; ++row) {
    if (!duckdb_validity_row_is_valid(validity, row)) continue;
    switch (id) {
      case DUCKDB_TYPE_BOOLEAN: values[row] = at<bool>(vector, row); break;
      case DUCKDB_TYPE_FLOAT: values[row] = double{at<float>(vector, row)}; break;
      case DUCKDB_TYPE_DOUBLE: values[row] = at<double>(vector, row); break;
      case DUCKDB_TYPE_DECIMAL: values[row] = integer_at(vector, storage, row); break;
      case DUCKDB_TYPE_UUID: values[row] = ordered_bytes(integer_at(vector, storage, row)); break;
      case DUCKDB_TYPE_VARCHAR:
      case DUCKDB_TYPE_BLOB: values[row] = bytes_at(vector, row); break;
      default: values[row] = static_cast<int64_t>(integer_at(vector, storage, row));
    }
  }
  return values;
}

std::vector<Json> to_json_values(duckdb_vector vector, size_t count) {
  const Reader read = make_reader(vector);
  std::vector<Json> values;
  values.reserve(count);
  for (size_t row = 0; row < count; ++row) values.push_back(read(row));
  return values;
}

}  // namespace reble::duck
