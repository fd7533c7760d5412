#include "engine/duckdb/boxed_values.h"

#include <cmath>
#pragma GCC visibility push(default)
#include <duckdb/common/types/value.hpp>
#include <duckdb/common/types/vector.hpp>
#pragma GCC visibility pop

namespace reble::duck {
namespace {

Json json_of(const duckdb::Value& value) {
  using enum duckdb::LogicalTypeId;
  if (value.IsNull()) return nullptr;
  switch (value.type().id()) {
    case VARIANT: return json_of(duckdb::VariantValue::GetValue(value));
    case BOOLEAN: return value.GetValue<bool>();
    case TINYINT:
    case SMALLINT:
    case INTEGER:
    case BIGINT:
    case UTINYINT:
    case USMALLINT:
    case UINTEGER: return value.GetValue<int64_t>();
    case UBIGINT: return value.GetValue<uint64_t>();
    case FLOAT:
    case DOUBLE:
      return std::isfinite(value.GetValue<double>()) ? Json::parse(value.ToString())
                                                     : Json(value.ToString());
    case LIST: {
      Json items = Json::array();
      for (const duckdb::Value& item : duckdb::ListValue::GetChildren(value))
        items.push_back(json_of(item));
      return items;
    }
    case STRUCT: {
      Json members = Json::object();
      const auto& children = duckdb::StructValue::GetChildren(value);
      for (size_t at = 0; at < children.size(); ++at) {
        members[duckdb::StructType::GetChildName(value.type(), at).GetIdentifierName()] =
            json_of(children[at]);
      }
      return members;
    }
    default: return value.ToString();
  }
}

duckdb::Value value_at(duckdb_vector vector, size_t row) {
  return reinterpret_cast<duckdb::Vector*>(vector)->GetValue(row);
}

}  // namespace

Json variant_at(duckdb_vector vector, size_t row) { return json_of(value_at(vector, row)); }

std::string geometry_at(duckdb_vector vector, size_t row) {
  return value_at(vector, row).ToString();
}

}  // namespace reble::duck
