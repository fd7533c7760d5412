#include "diff/shared_column.h"

#include "diff/comparable.h"
#include "diff/float_sql.h"
#include "diff/long_values.h"

namespace reble {
namespace {

void allow_for_floats(const SqlFlavour& flavour, Kind kind, const DiffOptions& options,
                      SharedColumn& column) {
  const auto unless = [&](const std::string& near) {
    return std::format("({} AND NOT {})", column.is_unequal, near);
  };
  if (options.leniency.tolerance > 0) {
    column.has_tolerance = true;
    column.is_unequal = column.differs = unless(within_tolerance_sql(
        flavour, column.old_column, column.new_column, *options.leniency.tolerance));
  } else if (options.sets_last_digits_apart) {
    column.last_digits = kind;
    column.differs =
        unless(same_but_last_digits_sql(flavour, column.old_column, column.new_column, kind));
  }
}

}  // namespace

bool is_numeric_type(const Type& type) {
  return type.floating() || type.kind == Kind::Int || type.kind == Kind::Long ||
         type.kind == Kind::Decimal;
}

SharedColumns shared_columns(const SqlFlavour& flavour, const Fields& before, const Fields& after,
                             const TableDiff& diff, const DiffOptions& options) {
  SharedColumns columns;
  for (const auto& [position, field] : std::views::enumerate(after)) {
    const Field* old = find_named(before, field.name);
    if (old == nullptr || options.leniency.ignores(diff.table, field.name)) continue;
    SharedColumn& column = columns.emplace_back(field.name, std::format("b{}", old - before.data()),
                                                std::format("a{}", position));
    column.old_form = comparable(flavour, column.old_column, old->type, field.type);
    column.new_form = comparable(flavour, column.new_column, field.type, old->type);
    column.is_key = std::ranges::contains(diff.key, field.name);
    column.is_number = is_numeric_type(field.type) && is_numeric_type(old->type);
    column.may_be_long = may_be_long(field.type) || may_be_long(old->type);
    column.is_unequal = column.differs =
        std::format("({} IS DISTINCT FROM {})", column.old_form, column.new_form);
    if (!column.is_key && field.type.floating() && old->type.floating())
      allow_for_floats(flavour, field.type.kind == old->type.kind ? field.type.kind : Kind::Double,
                       options, column);
    column.differs_in_delta = column.differs;
  }
  return columns;
}

SharedColumn no_column() {
  return {.old_form = "CAST(0 AS INTEGER)", .new_form = "CAST(0 AS INTEGER)"};
}

std::string any_column(const SharedColumns& columns, std::string SharedColumn::* condition) {
  return columns.empty() ? "false" : std::format("({})", listed(columns, condition, " OR "));
}

}  // namespace reble
