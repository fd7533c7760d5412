#include "iceberg/filter.h"

#include <cmath>

#include "iceberg/transform.h"

namespace reble {
namespace {

using Test = Pruner::Test;

// What some rows may hold of one column or partition field. A null bound is unknown.
struct Domain {
  Value low;
  Value high;
  bool nulls = true;
  bool nans = true;
  bool others = true;
};

// The literal as the engine would see it beside this column, or null where that is not certain.
Value literal_for(const Filter& filter, const Type& column) {
  const Kind given = filter.literal_kind;
  const bool quoted = given == Kind::String;
  bool comparable = quoted || given == column.kind;
  switch (column.kind) {
    case Kind::Int:
    case Kind::Long: comparable |= given == Kind::Decimal; break;
    case Kind::Float:
    case Kind::Double:
      comparable |= given == Kind::Decimal || given == Kind::Double;
      return comparable ? from_text({.kind = Kind::Double}, filter.literal) : Value();
    case Kind::Timestamp:
    case Kind::TimestampTz:
      if (given == Kind::Date || given == Kind::Timestamp)
        comparable = !is_null(from_text({.kind = given}, filter.literal));
      break;
    // Writers disagree on how UUIDs sort, and binary literals have escapes of their own.
    case Kind::Uuid:
    case Kind::Fixed:
    case Kind::Binary: return {};
    default: break;
  }
  return comparable ? from_text(column, filter.literal) : Value();
}

bool overlaps(const Test& test, const Domain& domain) {
  if (test.op == Filter::Op::IsNull) return domain.nulls;
  if (test.op == Filter::Op::NotNull) return domain.nans || domain.others;
  if (domain.nans && is_null(test.high)) return true;  // DuckDB ranks NaN above every number.
  const auto below = [&](const Value& a, const Value& b) {
    return !is_null(a) && a.index() == b.index() && (test.strict ? a <= b : a < b);
  };
  return domain.others && !below(test.high, domain.low) && !below(domain.high, test.low);
}

// The same question, asked of a partition field.
bool overlaps_partition(const Test& test, const Transform& transform, Domain domain) {
  using TransformOp = Transform::Op;
  const Type& type = test.field->type;
  if (transform.op == TransformOp::Void || !transform.accepts(type)) return true;
  domain.nans = domain.nans && type.floating();
  if (transform.op == TransformOp::Identity) return overlaps(test, domain);
  const bool compares = test.op != Filter::Op::IsNull && test.op != Filter::Op::NotNull;
  if (transform.op == TransformOp::Bucket && compares && test.op != Filter::Op::Equal)
    return domain.others;

  Test mapped{.op = test.op,
              .low = apply_transform(transform, type, test.low),
              .high = apply_transform(transform, type, test.high)};
  if (transform.op == TransformOp::Truncate) {
    // Where truncating has wrapped round, it no longer keeps the order.
    const auto wrapped = [&](const Value& value) {
      const auto* whole = std::get_if<int64_t>(&value);
      return whole != nullptr && (*whole > INT64_MAX - transform.argument ||
                                  (*whole > INT32_MAX - transform.argument && *whole <= INT32_MAX));
    };
    if (compares && (wrapped(domain.high) || wrapped(mapped.low) || wrapped(mapped.high)))
      return true;
  } else if (auto* period = std::get_if<int64_t>(&mapped.high); period != nullptr && *period < 0) {
    ++*period;  // Java before 0.11 rounded times before 1970 upwards.
  }
  return overlaps(mapped, domain);
}

Value bound_of(const Type& type, const std::optional<std::string>& bytes) {
  return bytes ? from_bytes(type, *bytes) : Value();
}

Domain column_domain(const Field& field, const ColumnStats* stats) {
  if (stats == nullptr) return {};
  Domain domain{.low = bound_of(field.type, stats->lower),
                .high = bound_of(field.type, stats->upper),
                .nulls = stats->nulls != 0};
  if (field.type.is_wide_decimal()) domain.low = domain.high = {};
  if (is_nan(domain.low) || is_nan(domain.high)) return {};  // Early writers let NaN into bounds.
  domain.others = !stats->values || stats->nulls != stats->values;
  domain.nans = domain.others && field.type.floating() && stats->nans != 0;
  return domain;
}

Domain summary_domain(const Type& type, const PartitionSummary& summary) {
  Domain domain{bound_of(type, summary.lower), bound_of(type, summary.upper), summary.has_null,
                summary.has_nan != false};
  return is_nan(domain.low) || is_nan(domain.high) ? Domain() : domain;
}

template <typename Leaf>
bool evaluate(const Test& test, const Leaf& leaf) {
  const auto holds = [&](const Test& part) { return evaluate(part, leaf); };
  if (test.op == Filter::Op::All) return std::ranges::all_of(test.parts, holds);
  return test.op == Filter::Op::Any ? std::ranges::any_of(test.parts, holds) : leaf(test);
}

}  // namespace

Pruner::Pruner(const Filter& filter, const Schema& schema, const TableMetadata& table)
    : table_(table), test_(bind(filter, schema)) {}

Test Pruner::bind(const Filter& filter, const Schema& schema) {
  Test test{.op = filter.op, .field = find_named(schema.fields, filter.column)};
  for (const Filter& part : filter.parts) test.parts.push_back(bind(part, schema));
  if (filter.op == Filter::Op::Between) {
    test.op = Filter::Op::All;
    return std::ranges::contains(test.parts, Filter::Op::All, &Test::op) ? Test() : test;
  }
  if (filter.op == Filter::Op::All || filter.op == Filter::Op::Any) return test;
  if (test.field == nullptr || test.field->type.kind > Kind::Binary) return {};
  if (filter.op != Filter::Op::IsNull && filter.op != Filter::Op::NotNull) {
    test.low = test.high = literal_for(filter, test.field->type);
    if (is_null(test.low)) return {};
    test.strict = filter.op == Filter::Op::Less || filter.op == Filter::Op::Greater;
    if (const auto* real = std::get_if<double>(&test.low)) {
      // The engine may round the literal to a float, so the range is widened by more than that.
      const double number = *real;
      if (!std::isfinite(static_cast<float>(number))) return {};
      const double slack = (std::abs(number) * 1e-6) + 1e-37;
      test.low = number - slack;
      test.high = number + slack;
    }
    if (filter.op == Filter::Op::Less || filter.op == Filter::Op::LessOrEqual) test.low = {};
    if (filter.op == Filter::Op::Greater || filter.op == Filter::Op::GreaterOrEqual) test.high = {};
  }
  field_ids_.push_back(test.field->id);
  return test;
}

bool Pruner::may_match(const ManifestFile& manifest) const {
  if (!manifest.spec_id) return true;
  const auto& fields = table_.spec(*manifest.spec_id).fields;
  if (manifest.partitions.size() != fields.size()) return true;
  return evaluate(test_, [&](const Test& test) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].source_id != test.field->id) continue;
      const Domain domain =
          summary_domain(fields[i].transform.result_type(test.field->type), manifest.partitions[i]);
      if (!overlaps_partition(test, fields[i].transform, domain)) return false;
    }
    return true;
  });
}

bool Pruner::may_match(const DataFile& file) const {
  return evaluate(test_, [&](const Test& test) {
    const auto& fields = table_.spec(file.spec_id).fields;
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].source_id != test.field->id) continue;
      const Value& value = file.partition[i];
      const Domain domain{value, value, is_null(value), is_nan(value),
                          !is_null(value) && !is_nan(value)};
      if (!overlaps_partition(test, fields[i].transform, domain)) return false;
    }
    return overlaps(test, column_domain(*test.field, file.stats(test.field->id)));
  });
}

}  // namespace reble
